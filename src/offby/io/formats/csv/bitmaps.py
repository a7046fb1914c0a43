"""Masks over the bytes of a chunk, packed into 64-bit words.

A bitmap is an eighth of the size of a boolean array, so operations on it stay in the CPU cache.
"""

import numpy as np
import numpy.typing as npt

from offby.array_types import IntegerArray

Bitmap = npt.NDArray[np.uint64]
_BLOCK_SIZE = 1 << 19  # bounds the boolean arrays, whose allocation would otherwise dominate


def match_byte(data: bytes, character: str) -> Bitmap:
    """Return the bitmap of an ASCII `character` in `data`, followed by at least one zero bit."""
    words, codes = np.zeros(len(data) // 64 + 1, "<u8"), np.frombuffer(data, np.uint8)
    for start in range(0, len(data), _BLOCK_SIZE):
        octets = np.packbits(
            codes[start : start + _BLOCK_SIZE] == ord(character), bitorder="little"
        )
        words.view(np.uint8)[start // 8 :][: len(octets)] = octets
    return words


def list_indices(bitmap: Bitmap) -> IntegerArray:
    """Return the indices of the set bits.

    >>> list_indices(match_byte(b"a,b,", ",")).tolist()
    [1, 3]
    >>> list_indices(match_byte(b"a,bcdefghi,", ",")).tolist()
    [1, 10]
    """
    octets, step = bitmap.view(np.uint8), _BLOCK_SIZE // 8
    indices = np.flatnonzero(octets != 0)
    nonzero_octets = octets.take(indices)
    lower_bits = nonzero_octets - np.uint8(1)
    if not (nonzero_octets & lower_bits).any():  # one bit in each octet, which needs no unpacking
        indices <<= 3
        indices += np.bitwise_count(lower_bits)
        return indices
    return np.concatenate([
        np.unpackbits(octets[i : i + step], bitorder="little").view(np.bool_).nonzero()[0] + 8 * i
        for i in range(0, len(octets), step)
    ])  # fmt: skip


def shift_back(bitmap: Bitmap) -> Bitmap:
    """Return the bitmap of the bytes that precede those of `bitmap`."""
    shifted = bitmap >> np.uint64(1)
    shifted[:-1] |= bitmap[1:] << np.uint64(63)
    return shifted


def accumulate_parity(bitmap: Bitmap) -> Bitmap:
    """Return the cumulative exclusive or: the bits from each odd set bit up to the next."""
    words = bitmap.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words >> 63)[:-1]
    return words


def count_before(bitmap: Bitmap, indices: IntegerArray) -> IntegerArray:
    """Count the set bits before each of `indices`."""
    word_indices = indices >> 6
    counts: IntegerArray = np.bitwise_count(bitmap).astype(np.int32).cumsum(dtype=np.int32)
    counts = counts.take(word_indices)
    counts -= np.bitwise_count(bitmap.take(word_indices) >> (indices & 63).view(np.uint64))
    return counts
