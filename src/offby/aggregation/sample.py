"""A uniform sample of complete rows, bounded in rows and in bytes."""

from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.accumulator import PruningAccumulator
from offby.aggregation.hashing import hash_integers
from offby.array_types import BooleanArray, FloatArray, HashArray, IntegerArray
from offby.batch import INLINE_BYTES, Batch, concatenate_batches

MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_BYTES = 64 << 20
# Trimming copies the sample, so it waits until a limit is exceeded by these factors.
_HASH_TRIM_FACTOR, _ROW_TRIM_FACTOR, _BYTE_TRIM_FACTOR = 1.1, 2, 1.5


class SampleAccumulator(PruningAccumulator):
    """The rows with the smallest hashes: all rows, if the table is within the limits.

    Rows are sampled in adjacent pairs, so that the sample shows autocorrelation.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.row_count = 0  # of all rows, sampled or not
        self._max_hash = np.uint64(2**64 - 1)
        self._batches: list[Batch] = []  # may also hold rows above `_max_hash`
        self._hashes: list[HashArray] = []  # include those of all rows up to `_max_hash`
        self._sampled_rows = self._sampled_bytes = 0

    def create_empty(self) -> Self:
        return type(self)(self.seed)

    def update(self, batch: Batch) -> None:
        self.row_count += len(batch)
        super().update(batch)

    def _merge_state(self, other: Self) -> None:
        self.row_count += other.row_count
        self._max_hash = min(self._max_hash, other._max_hash)
        for batch in other._batches:
            self._add_batch(batch)

    def collect_rows(self) -> Batch:
        """Return the sample in table order."""
        self._flush_batch()
        self._trim_sample()
        rows = self._batches[0]
        is_sorted = not len(rows) or (np.diff(rows.row_index) > 0).all()
        return rows if is_sorted else rows.take_rows(np.argsort(rows.row_index))

    def __getstate__(self) -> dict[str, object]:
        self._flush_batch()
        if self._batches:
            self._trim_sample()
        return self.__dict__

    def _hash_pairs(self, batch: Batch) -> HashArray:
        return hash_integers(batch.row_index >> 1, self.seed, "sample")

    def _add_batch(self, batch: Batch) -> None:
        if not len(batch):
            return
        hashes = self._hash_pairs(batch)
        self._hashes.append(hashes[hashes <= self._max_hash])
        self._limit_row_count(_HASH_TRIM_FACTOR)  # before copying, since most rows are not kept
        if len(indices := np.flatnonzero(hashes <= self._max_hash)):
            rows = batch.take_rows(indices)
            self._batches.append(rows.copy_long_strings())
            self._sampled_rows += len(rows)
            self._sampled_bytes += int(_estimate_row_bytes(rows).sum())
            if (
                self._sampled_rows > _ROW_TRIM_FACTOR * MAX_SAMPLE_ROWS
                or self._sampled_bytes > _BYTE_TRIM_FACTOR * MAX_SAMPLE_BYTES
            ):
                self._trim_sample()

    def _limit_row_count(self, factor: float) -> None:
        """Lower `_max_hash` to the row limit, if that limit is exceeded by `factor`."""
        if sum(map(len, self._hashes)) > factor * MAX_SAMPLE_ROWS:
            hashes = np.partition(np.concatenate(self._hashes), MAX_SAMPLE_ROWS)
            self._max_hash = min(self._max_hash, max(hashes[MAX_SAMPLE_ROWS] - 1, hashes.min()))
            self._hashes = [hashes[: MAX_SAMPLE_ROWS + 1]]

    def _trim_sample(self) -> None:
        self._limit_row_count(1)
        rows = concatenate_batches(self._batches)
        if len(rows):
            hashes = self._hash_pairs(rows)
            if self._sampled_bytes > MAX_SAMPLE_BYTES:
                order = np.argsort(hashes)
                is_within = _estimate_row_bytes(rows)[order].cumsum() <= MAX_SAMPLE_BYTES
                max_hash = max(hashes[order[is_within.sum()]] - 1, hashes[order[0]])
                self._max_hash = min(self._max_hash, max_hash)
            # The batches are already copies, so another copy is needed only to release rows.
            if not (is_kept := hashes <= self._max_hash).all():
                rows = rows.filter_rows(is_kept).copy_long_strings()
                self._sampled_rows = len(rows)
                self._sampled_bytes = int(_estimate_row_bytes(rows).sum())
        self._batches = [Batch(rows.frame.rechunk())]


def subsample_with_weights(
    rows: Batch, worst_rows: Batch, total_weight: float, max_count: int, seed: int
) -> tuple[BooleanArray, FloatArray]:
    """Select `worst_rows` and about `max_count` others from `rows`, which must contain them.

    Returns the mask, and each selected row's inverse-probability weight as a fraction of the
    table's `total_weight`.
    """
    is_worst = rows.find_shared_rows(worst_rows)
    is_selected = np.ones(len(rows), bool)
    if len(rows) > max_count:
        hashes = hash_integers(rows.row_index, seed, "search")
        is_selected = is_worst | (hashes < np.partition(hashes, max_count)[max_count])
    weights, is_other = rows.weights[is_selected] / float(total_weight), ~is_worst[is_selected]
    if is_other.any():
        factor = (1 - weights[~is_other].sum()) / weights[is_other].sum()
        weights[is_other] *= factor if factor > 1 + 1e-9 else 1.0
    return is_selected, weights


def _estimate_row_bytes(rows: Batch) -> IntegerArray:
    """Count 16 bytes for each cell, plus the size of values that are not stored inline."""
    row_sizes = np.full(len(rows), 16 * rows.frame.width)
    value_sizes = rows.frame.select(
        pl.nth(rows.long_string_indices).str.len_bytes(),
        pl.col(pl.Binary).bin.size(),
        pl.selectors.list().list.len() * 8,
        pl.selectors.array().arr.len() * 8,
    )
    if value_sizes.width:
        sizes = value_sizes.to_numpy()  # null becomes NaN, which compares false
        row_sizes += np.where(sizes > INLINE_BYTES, sizes, 0).sum(axis=1).astype(np.int64)
    return row_sizes
