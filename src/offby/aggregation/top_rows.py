"""Top-k selection of complete rows, overall and by group."""

from collections.abc import Callable
from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.accumulator import PruningAccumulator
from offby.aggregation.grouped import KeySelector, compute_key_order
from offby.aggregation.hashing import hash_integers, hash_rows
from offby.array_types import FloatArray, HashArray, IntegerArray
from offby.batch import Batch, concatenate_batches
from offby.metrics.moments import Moments, compute_moments


@np.errstate(all="ignore")
def compute_ranking_scores(batch: Batch) -> FloatArray:
    """Return √w·|e|, which ranks rows as the weighted squared error does without overflowing."""
    if batch.weight is None:
        return batch.absolute_error
    return np.where(batch.weight > 0, batch.absolute_error * np.sqrt(batch.weight), 0.0)


class TopRowsAccumulator(PruningAccumulator):
    """The `row_count` rows with the highest `ranking`, in descending order.

    `remainder` holds the moments of all other rows. Subtracting the top rows from the overall
    moments instead would cancel catastrophically when one error is huge.
    """

    def __init__(
        self,
        row_count: int,
        id_column: str | None,
        seed: int,
        ranking: Callable[[Batch], FloatArray] = compute_ranking_scores,
        *,
        accumulate_remainder: bool = True,
    ) -> None:
        self.row_count, self.id_column, self.seed = row_count, id_column, seed
        self.ranking, self.accumulate_remainder = ranking, accumulate_remainder
        self._rows = Batch(pl.DataFrame())
        self._candidates: list[Batch] = []  # rows that may displace some of `_rows`
        self._remainder = Moments()
        self._min_score = -np.inf

    @property
    def rows(self) -> Batch:
        """The top rows."""
        self._flush_batch()
        self._rank_candidates()
        return self._rows

    @property
    def remainder(self) -> Moments:
        """The moments of the other rows."""
        self._flush_batch()
        self._rank_candidates()
        return self._remainder

    def create_empty(self) -> Self:
        return type(self)(
            self.row_count, self.id_column, self.seed, self.ranking,
            accumulate_remainder=self.accumulate_remainder,
        )  # fmt: skip

    def _add_batch(self, batch: Batch) -> None:
        scores = self.ranking(batch)
        indices: IntegerArray = np.flatnonzero(scores >= self._min_score)
        if len(indices) > self.row_count:
            indices = self._select_top(batch, scores, indices)
        self._update_remainder(batch, indices)
        if len(indices):
            self._add_candidates(batch.take_rows(indices).copy_long_strings())

    def _merge_state(self, other: Self) -> None:
        self._remainder = self._remainder.merge(other._remainder)
        for rows in filter(len, (other._rows, *other._candidates)):
            self._add_candidates(rows)

    def compute_moments_excluding(self, ranks: slice) -> Moments:
        """Return the moments of all rows except ``self.rows[ranks]``."""
        return self.remainder.merge(_compute_moments_excluding(self.rows, ranks))

    def _add_candidates(self, rows: Batch) -> None:
        self._candidates.append(rows)
        if sum(map(len, self._candidates)) >= self.row_count:
            self._rank_candidates()

    def _rank_candidates(self) -> None:
        """Keep the top of the rows and the candidates, and evict the others to the remainder."""
        if not self._candidates:
            return
        combined = concatenate_batches([self._rows, *self._candidates])
        scores = self.ranking(combined)
        indices = self._select_top(combined, scores, np.arange(len(combined)))
        self._update_remainder(combined, indices)
        self._rows, self._candidates = combined.take_rows(indices), []
        if len(indices) == self.row_count:
            self._min_score = scores[indices[-1]]

    def _select_top(self, batch: Batch, scores: FloatArray, indices: IntegerArray) -> IntegerArray:
        """Return the `row_count` of `indices` with the highest `scores`, in descending order."""
        count = self.row_count
        if len(indices) > count:
            indices = indices[scores[indices] >= np.partition(scores[indices], -count)[-count]]
        tie_breakers = self._hash_contents(batch, indices)
        if len(indices) > 2 * count:  # many rows tie for the last rank; avoid sorting them all
            is_last = scores[indices] == scores[indices].min()
            mask = ~is_last | (tie_breakers <= np.partition(tie_breakers[is_last], count)[count])
            indices, tie_breakers = indices[mask], tie_breakers[mask]
        order = np.lexsort((batch.row_index[indices], tie_breakers, -scores[indices]))
        return indices[order[:count]]

    def _hash_contents(self, batch: Batch, indices: IntegerArray) -> HashArray:
        """Break ties by content, so that every executor selects the same rows."""
        columns = [pl.Series(batch.actual[indices]), pl.Series(batch.predicted[indices])]
        if self.id_column:
            ids = batch.frame[self.id_column].gather(indices)
            has_text_form = ids.dtype.is_integer() or ids.dtype == pl.Date  # as a CSV holds it
            columns.append(ids.cast(pl.String) if has_text_form else ids)
        return hash_integers(hash_rows(columns), self.seed, "ties")

    def _update_remainder(self, batch: Batch, top_indices: IntegerArray) -> None:
        if self.accumulate_remainder and len(top_indices) < len(batch):
            self._remainder = self._remainder.merge(_compute_moments_excluding(batch, top_indices))


def _compute_moments_excluding(batch: Batch, indices: IntegerArray | slice) -> Moments:
    mask = np.ones(len(batch), dtype=bool)
    mask[indices] = False
    weight = None if batch.weight is None else batch.weight[mask]
    return compute_moments(batch.actual[mask], batch.predicted[mask], weight)


class GroupTopRowAccumulator:
    """The `columns` of the row with the highest `ranking` in each group."""

    def __init__(
        self,
        select_keys: KeySelector,
        columns: list[str],
        ranking: Callable[[Batch], FloatArray] = compute_ranking_scores,
    ) -> None:
        self.select_keys, self.columns, self.ranking = select_keys, columns, ranking
        self.rows = Batch(pl.DataFrame())

    def create_empty(self) -> Self:
        return type(self)(self.select_keys, self.columns, self.ranking)

    def update(self, batch: Batch) -> None:
        self._add_rows(self._select_top(batch))

    def merge(self, other: Self) -> None:
        if len(other.rows):
            self._add_rows(other.rows)

    def sort_rows(self) -> Batch:
        """Return the rows in key order."""
        return self.rows.take_rows(compute_key_order(self.select_keys(self.rows)))

    def _add_rows(self, rows: Batch) -> None:
        if len(self.rows):
            combined = concatenate_batches([self.rows, rows])
            rows = self._select_top(combined.take_rows(np.argsort(combined.row_index)))
        self.rows = rows

    def _select_top(self, batch: Batch) -> Batch:
        """Return the first row with the highest score of each group."""
        codes, keys = self.select_keys.factorize_keys(batch)
        scores, max_scores = self.ranking(batch), np.full(len(keys), -np.inf)
        np.maximum.at(max_scores, codes, scores)
        candidates = np.flatnonzero(scores == max_scores[codes])
        indices = np.full(len(keys), len(batch))
        np.minimum.at(indices, codes[candidates], candidates)
        return Batch(batch.frame[self.columns][indices])
