"""Assign dense integer codes: to the distinct rows of a frame, or to ranges of numbers."""

import numpy as np
import polars as pl

from offby.array_types import HashArray, IntegerArray, NumericArray

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it permutes 64-bit integers
_PROBE_ROWS = 1024
# Within these limits, comparing with each edge is faster than a binary search.
_MAX_COUNTED_EDGES, _MIN_COUNTED_VALUES = 64, 1024


def assign_bins(edges: NumericArray, values: NumericArray) -> IntegerArray:
    """Count the ascending `edges` that do not exceed each of `values`. For NaN, it is arbitrary.

    >>> assign_bins(np.array([1.0, 3.0]), np.array([0.5, 1.0, 4.0])).tolist()
    [0, 1, 2]
    """
    if len(edges) > _MAX_COUNTED_EDGES or len(values) < _MIN_COUNTED_VALUES:
        return edges.searchsorted(values, "right")
    counts = np.zeros(len(values), np.uint8)
    for edge in edges:
        counts += (values >= edge).view(np.uint8)
    return counts.astype(np.intp)


def factorize_rows(keys: pl.DataFrame) -> tuple[IntegerArray, IntegerArray]:
    """Return each row's code, and the index of the first row with each code.

    Codes are in order of first appearance. Rows are compared by a 64-bit hash, which is several
    times faster than a join. Two of a million distinct rows collide with probability 3 × 10⁻⁸.

    >>> factorize_rows(pl.DataFrame({"key": ["b", None, "b", "a", None]}))
    (array([0, 1, 0, 2, 1]), array([0, 1, 3]))
    """
    hashes = (keys.to_series().hash() if keys.width == 1 else keys.hash_rows()).to_numpy()
    return _factorize_few_hashes(hashes) or _factorize_hashes(hashes)


def _factorize_few_hashes(hashes: HashArray) -> tuple[IntegerArray, IntegerArray] | None:
    """Look each hash up among the first ones, or return None if that does not find them all."""
    if len(hashes) < 8 * _PROBE_ROWS:
        return None
    _, indices = _factorize_hashes(hashes[:_PROBE_ROWS])
    if 8 * len(indices) > _PROBE_ROWS:
        return None
    slots = hashes.view(np.uint16)[::4]
    table = np.zeros(1 << 16, np.intp)
    table[slots[indices]] = np.arange(len(indices))
    codes = table.take(slots)
    return (codes, indices) if np.array_equal(hashes[indices].take(codes), hashes) else None


def _factorize_hashes(hashes: HashArray) -> tuple[IntegerArray, IntegerArray]:
    first_rows = _find_first_rows(hashes)
    indices = np.flatnonzero(first_rows == np.arange(len(hashes)))
    codes = np.empty(len(hashes), np.intp)
    codes[indices] = np.arange(len(indices))
    return codes.take(first_rows), indices


def _find_first_rows(hashes: HashArray) -> IntegerArray:
    """Return the index of the first occurrence of each hash, using a vectorized hash table."""
    bit_count = max(len(hashes).bit_length(), 1)
    hashes = hashes * _MULTIPLIER
    slots = (hashes >> np.uint64(64 - bit_count)).view(np.int64)
    table = np.full(1 << bit_count, len(hashes))
    np.minimum.at(table, slots, np.arange(len(hashes)))
    first_rows = table.take(slots)
    if len(collisions := np.flatnonzero(hashes.take(first_rows) != hashes)):
        first_rows[collisions] = collisions[_find_first_rows(hashes[collisions])]
    return first_rows
