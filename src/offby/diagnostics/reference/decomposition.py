"""Split the change in a mean loss into parts (Kitagawa, 1955; DiNardo, Fortin and Lemieux, 1996).

Each step moves one table towards the other, and its effect on the difference is its contribution:
set aside current rows that have no counterpart, reweight the reference to the current mix, and
then set aside the segments whose loss still differs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray
from offby.batch import ACTUAL, PREDICTED, Batch
from offby.diagnostics.reference.distributions import BinnedColumn, bin_column
from offby.diagnostics.reference.pooling import PooledRows
from offby.diagnostics.reference.results import DriverKind
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.views import ColumnView
from offby.slices.partitions import RowDependence
from offby.slices.predicates import InRange, IsIn, Predicate
from offby.slices.search.binned_table import BinnedTable
from offby.slices.search.boosting import cross_fit
from offby.slices.search.patterns import find_patterns
from offby.statistics.clustering import Dependence

_MIN_Z_SCORE = 2.5  # of a step's effect on the loss; each step also has a test that selects it
_MIN_MIX_Z_SCORE = 3.0  # any column that drifts is selected, so this test stands alone
_MIN_TOTAL_Z_SCORE = 1.5  # below this, the sign of what is left is unknown
_MAX_STEPS = 4
_MIN_ROWS = 20
_SEGMENT_ALPHA = 0.05
_MIN_CONTRAST = 1.5  # of the change in a segment, to that in the other rows
_LABEL_PREFERENCE = 1.1  # a new label brings new numbers with it, and is the plainer description
# A segment is the cause, rather than a collapsed column, if the other rows have less than this
# fraction of its change in loss.
_MAX_SPILLOVER = 0.1


@dataclass(frozen=True)
class Part:
    """A part of the difference in mean loss."""

    kind: DriverKind
    predicate: Predicate
    contribution: float

    @property
    def is_mix(self) -> bool:
        """Whether the part is due to different rows."""
        return self.kind != "within"


def decompose_change(rows: PooledRows, loss: FloatArray, seed: int) -> list[Part]:
    """Return the significant parts of the current minus the reference mean of `loss`."""
    decomposition = _Decomposition(rows, loss, seed)
    return [
        *decomposition.iter_unmatched_parts(),
        *decomposition.iter_mix_parts(),
        *decomposition.list_within_parts(),
    ]


class _Decomposition:
    """Weights for both tables, which each step updates."""

    def __init__(self, rows: PooledRows, loss: FloatArray, seed: int) -> None:
        self._rows, self._loss, self._seed = rows, loss, seed
        self._current, self._reference = (
            rows.weight * rows.is_current,
            rows.weight * ~rows.is_current,
        )
        self._columns = self._bin_views([view for view in rows.views if view.component == "value"])
        self._actual = self._bin_views([ColumnView(ColumnParser(ACTUAL, "number"))])

    def _bin_views(self, views: list[ColumnView]) -> list[BinnedColumn]:
        return [each for view in views if (each := bin_column(view, self._rows.frame))]

    def _compare_means(self, first: FloatArray, second: FloatArray) -> tuple[float, float]:
        """Return the difference between the mean losses under two weightings, and its z-score."""
        if min(np.count_nonzero(first), np.count_nonzero(second)) < 3:
            return 0.0, 0.0
        first, second = first / first.sum(), second / second.sum()
        first_mean, second_mean = first @ self._loss, second @ self._loss
        influence = first * (self._loss - first_mean) - second * (self._loss - second_mean)
        difference = float(first_mean - second_mean)
        return difference, abs(difference) / (float(np.linalg.norm(influence)) + 1e-12)

    def iter_unmatched_parts(self) -> Iterator[Part]:
        """Set aside current rows with values that the reference lacks, if their loss differs."""
        for _ in range(_MAX_STEPS):
            best, best_score = None, 0.0
            for column in self._columns:
                for condition in column.list_unmatched(self._reference, self._current):
                    mask = condition.compute_mask(self._rows.frame)
                    outside = self._current * ~mask
                    gap, z_score = self._compare_means(self._current * mask, outside)
                    if z_score < _MIN_Z_SCORE or np.count_nonzero(outside) < _MIN_ROWS:
                        continue
                    contribution = gap * float(self._current[mask].sum())
                    is_label = isinstance(condition, IsIn)
                    if (score := abs(contribution) * _LABEL_PREFERENCE**is_label) > best_score:
                        best, best_score = (condition, mask, contribution), score
            if best is None:
                return
            condition, mask, contribution = best
            kind: DriverKind = "within"  # values were lost, or replaced by a constant
            if isinstance(condition, IsIn):
                kind = "new_level"
            elif isinstance(condition, InRange) and not self._is_filled(condition, mask):
                kind = "new_level" if condition.levels else "mix"
            yield Part(kind, Predicate((condition,)), contribution)
            self._current = self._current * ~mask / self._current[~mask].sum()

    def _is_filled(self, condition: InRange, mask: BooleanArray) -> bool:
        """Return whether the current rows in `mask` hold one value that is a typical filler."""
        values = self._rows.frame.get_values(condition.view).to_numpy()[mask & (self._current > 0)]
        median = np.median(values)
        return bool(np.mean(values == median) > 0.9 and (median <= 0 or not condition.levels))

    def iter_mix_parts(self) -> Iterator[Part]:
        """Rake the reference to the current distribution, by the most shifted column first.

        If rows were selected on one column, the columns that it is correlated with shift less.
        """
        remaining = list(self._columns)
        while remaining:
            column = max(
                remaining, key=lambda each: each.score_shift(self._reference, self._current)
            )
            if column.score_shift(self._reference, self._current) <= 0:
                return
            remaining.remove(column)
            raked = column.rake_weights(self._reference, self._current)
            contribution, z_score = self._compare_means(raked, self._reference)
            if z_score < _MIN_MIX_Z_SCORE or self._unbalances_others(column, raked):
                continue
            condition = column.describe_shift(
                self._reference, self._current, self._loss, contribution
            )
            if condition:
                yield Part("mix", Predicate((condition,)), contribution)
                self._reference = raked
                self._columns.remove(column)

    def _unbalances_others(self, column: BinnedColumn, raked: FloatArray) -> bool:
        """Return whether `raked` makes the tables less alike in the other columns.

        Then the column's values changed, as after a change of unit, and not the mix of rows.
        """
        others = [each for each in self._columns if each.name != column.name] + self._actual
        before, after = (
            sum(each.compute_excess_divergence(weight, self._current) for each in others)
            for weight in (self._reference, raked)
        )
        return after > 2 * before + 0.1 * column.compute_excess_divergence(
            self._reference, self._current
        )

    def list_within_parts(self) -> list[Part]:
        """Find the segments whose loss changed, or else a column that has lost its values."""
        total, total_z_score = self._compare_means(self._current, self._reference)
        if total_z_score < _MIN_TOTAL_Z_SCORE:
            return []
        parts, is_other = [], np.ones(len(self._loss), bool)
        for found in self._find_segments(math.copysign(1, total)):
            predicate = self._drop_redundant_condition(found, total)
            mask = is_other & predicate.compute_mask(self._rows.frame)
            if self._is_distinct(mask, is_other & ~mask, total):
                gap, _ = self._compare_segment(mask)
                parts.append(Part("within", predicate, gap * float(self._current[mask].sum())))
                is_other &= ~mask
        if total_z_score < _MIN_Z_SCORE or (collapsed := self._find_collapsed_column()) is None:
            return parts
        if parts:
            mask = parts[0].predicate.compute_mask(self._rows.frame)
            inside, outside = self._compare_segment(mask), self._compare_segment(~mask)
            if outside[1] < _MIN_Z_SCORE or outside[0] / inside[0] < _MAX_SPILLOVER:
                return parts
        return [Part("within", collapsed, total)]

    def _compare_segment(self, mask: BooleanArray) -> tuple[float, float]:
        return self._compare_means(self._current * mask, self._reference * mask)

    def _is_distinct(self, mask: BooleanArray, others: BooleanArray, total: float) -> bool:
        """Return whether the loss moved like `total` in `mask`, and by more than in `others`.

        It must be more both as an amount and as a factor, which rules out a uniform change.
        """
        (gap, z_score), (other_gap, _) = self._compare_segment(mask), self._compare_segment(others)
        if z_score < _MIN_Z_SCORE or gap * total <= 0:
            return False
        excess = self._reference * (self._loss - self._loss.min())
        level, other_level = (
            excess[each].sum() / (self._reference[each].sum() or 1) for each in (mask, others)
        )
        ratio = _MIN_CONTRAST * other_gap / gap
        return bool(ratio < 1 and ratio * level <= other_level)

    def _drop_redundant_condition(self, predicate: Predicate, total: float) -> Predicate:
        """Return one condition of a pair, if the rows that it adds have changed as well."""
        frame = self._rows.frame
        for condition in predicate.conditions if len(predicate.conditions) > 1 else ():
            mask = condition.compute_mask(frame)
            if self._is_distinct(mask & ~predicate.compute_mask(frame), ~mask, total):
                return Predicate((condition,))
        return predicate

    def _find_segments(self, sign: float) -> list[Predicate]:
        """Search for interactions of the table with the columns (Nie and Wager's R-learner).

        The outcome is the normal score of the loss, on which a uniform rescaling is a constant.
        """
        from scipy.special import ndtri

        weight = self._current + self._reference
        is_used = weight > 0
        frame, weight = self._rows.frame.filter_rows(pl.Series(is_used)), weight[is_used]
        table = BinnedTable(frame, self._rows.views)
        if not table.columns or len(weight) < 2 * _MIN_ROWS:
            return []
        _, codes = np.unique(self._loss[is_used], return_inverse=True)
        masses = np.bincount(codes, weight / weight.sum())
        scores = ndtri(np.clip(masses.cumsum() - masses / 2, 1e-6, 1 - 1e-6))[codes]
        weight = weight / weight.mean()
        dependence = RowDependence(
            Batch(frame.frame), np.arange(len(weight)), Dependence(), self._seed
        )
        shared = cross_fit(table, scores, weight, [dependence.records.folds])
        residuals = scores - shared.sum_components(shared.components)[0]
        outcome = sign * np.where(self._rows.is_current[is_used], residuals, -residuals)
        search = find_patterns(
            table, outcome, weight, dependence, alpha=_SEGMENT_ALPHA, positive_only=True
        )
        return [pattern.description.predicates[0] for pattern in search.patterns]

    def _find_collapsed_column(self) -> Predicate | None:
        """Return the now empty or constant column on which the predictions depended most."""
        predicted = self._rows.frame.frame[PREDICTED].rank().to_numpy()
        candidates = [
            (column.compute_association(self._reference, predicted), condition)
            for column in self._columns
            if (condition := column.find_collapse(self._rows.frame, self._reference, self._current))
        ]
        association, condition = max(candidates, key=lambda pair: pair[0], default=(0.0, None))
        return Predicate((condition,)) if condition and association > 0 else None
