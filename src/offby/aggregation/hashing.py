"""Seeded hashes: the only source of randomness, so that results do not depend on batch size.

They are computed here because Polars' own hashes may change between its versions.
"""

import operator
import zlib
from collections.abc import Iterable

import numpy as np
import polars as pl

from offby.array_types import HashArray, IntegerArray

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_NULL_BITS = np.uint64(0x7FF8000000000000)  # a NaN, so that no number has these bits
_WORD_MASKS = np.array([(1 << 8 * byte_count) - 1 for byte_count in range(9)], dtype=np.uint64)


def hash_integers(values: IntegerArray, seed: int, purpose: str) -> HashArray:
    """Hash `values` bijectively (SplitMix64). Each `purpose` gives an independent stream."""
    key = (operator.index(seed) * 0xD1342543DE82EF95 + zlib.crc32(purpose.encode())) % 2**64
    bits: HashArray = values.astype(np.uint64)
    bits *= _GOLDEN_RATIO
    bits += np.uint64(key)
    return _mix_bits(bits)


def hash_rows(columns: Iterable[pl.Series]) -> HashArray:
    """Hash each row of one or more `columns` by its values. Numbers are compared as float64."""
    first, *others = map(_convert_to_bits, columns)
    hashes = _mix_bits(first + _GOLDEN_RATIO)
    for bits in others:
        hashes += bits
        _mix_bits(hashes)
    return hashes


def _mix_bits(bits: HashArray) -> HashArray:
    """Apply the finalizer of SplitMix64 in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _convert_to_bits(cells: pl.Series) -> HashArray:
    """Return 64 bits for each cell, which are equal for equal cells."""
    if cells.dtype == pl.UInt64 and not cells.has_nulls():  # hashes, which float64 would round
        return cells.to_numpy()
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
        numbers = (cells.to_physical() if cells.dtype.is_temporal() else cells).cast(pl.Float64)
        values = numbers.to_numpy() + 0.0  # adding zero turns -0.0 into 0.0
        bits: HashArray = values.view(np.uint64)
        bits[np.isnan(values)] = _NULL_BITS
        return bits
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        cells = pl.Series([None if cell is None else str(cell) for cell in cells.to_list()])
    bits = _hash_strings(cells.cast(pl.String).fill_null(""))
    bits[cells.is_null().to_numpy()] = _NULL_BITS
    return bits


def _hash_strings(texts: pl.Series) -> HashArray:
    """Sum a hash of each 8-byte word of the UTF-8 encoding and its position in the string."""
    lengths = texts.str.len_bytes().to_numpy().astype(np.intp)
    buffer = texts.str.join().item().encode() + bytes(8)
    words_by_offset = np.ndarray(len(buffer) - 7, dtype="<u8", buffer=buffer, strides=(1,))
    starts = lengths.cumsum() - lengths
    if lengths.max(initial=0) <= 8:  # the same hash, without the cost of locating the words
        return _hash_words(words_by_offset[starts], lengths)
    word_counts = np.maximum(1, (lengths + 7) >> 3)
    first_words = word_counts.cumsum() - word_counts
    offsets = 8 * (np.arange(word_counts.sum()) - first_words.repeat(word_counts))
    words = words_by_offset[starts.repeat(word_counts) + offsets]
    return np.add.reduceat(_hash_words(words, lengths.repeat(word_counts) - offsets), first_words)


def _hash_words(words: HashArray, remaining_bytes: IntegerArray) -> HashArray:
    """Hash words, ignoring bytes past the end of their string."""
    words = words & _WORD_MASKS[np.minimum(remaining_bytes, 8)]
    return _mix_bits(words + remaining_bytes.astype(np.uint64) * _GOLDEN_RATIO)
