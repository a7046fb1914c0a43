"""Rank columns by how much of an outcome they predict out of fold, then test and describe them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.slices.partitions import FOLD_COUNT, Partition, RowDependence
from offby.slices.search.binned_table import BinnedTable
from offby.slices.search.boosting import MAX_TERMS, ColumnSet, CrossFit, cross_fit
from offby.slices.search.description import Describer, Description
from offby.slices.search.projection import Projection
from offby.slices.search.scanning import (
    GateScanner,
    clip_residuals,
    compute_magnitude_quantile,
    standardize_residuals,
)
from offby.slices.search.validation import compute_critical_value, compute_z_score

MAX_PATTERNS = 5
MIN_SHARE = 0.002  # of the variance: correcting a smaller pattern changes the RMSE by under 0.1%
# An unconfirmed pattern must explain the first fraction if it is the strongest, else the second.
_MIN_UNCONFIRMED_SHARES = (0.02, 0.1)
# A handful of rows cannot be significant, but are reported unconfirmed if they explain this much.
_LARGE_SHARE, _MIN_UNCONFIRMED_Z_SCORE = 0.15, 2.3
# A small pattern is of no use unless the slice that stands for it shows a clear effect.
_SMALL_SHARE, _MIN_SLICE_Z_SCORE = 0.02, 2.5
_MAX_POSITIVE_TERMS, _MAX_STRICT_TERMS = 3, 10
_MIN_TWO_FOLD_ROWS, _MIN_TWO_FOLD_SCORE = 8000, 25.0
# In a small table the terms depend on the folds, so fits on several sets of folds are averaged.
_MAX_REPEATS, _MAX_REPEATED_CELLS, _MIN_COSTED_VIEWS = 4, 64_000, 16
# A value is extreme if it is among the largest two, or this far beyond this quantile.
_EXTREME_RANK, _EXTREME_FACTOR, _EXTREME_QUANTILE = 3, 10.0, 0.99


@dataclass(frozen=True)
class Pattern:
    """A column that predicts the outcome. Figures are in the units of the outcome."""

    column: int
    description: Description
    explained: float  # its part of the outcome's weighted variance
    described: float  # the part of that which `description` accounts for
    residuals: FloatArray  # the outcome, net of its mean and of the stronger patterns
    clusters: IntegerArray  # for standard errors
    is_confirmed: bool = True


@dataclass(frozen=True)
class PatternSearch:
    """The patterns, strongest first. Figures are in the units of the outcome."""

    patterns: list[Pattern]
    predictable: float  # the part of the weighted variance that all columns together explain
    residuals: FloatArray  # the outcome, net of its mean and of the patterns
    bounded_outcome: FloatArray  # the outcome, with isolated extreme values clipped


def find_patterns(
    table: BinnedTable,
    outcome: FloatArray,
    weights: FloatArray,
    dependence: RowDependence,
    *,
    alpha: float,
    positive_only: bool = False,
    is_homoscedastic: bool = False,
) -> PatternSearch:
    """Find the columns that predict `outcome` on rows that had no part in fitting them.

    Parameters
    ----------
    table
        The binned columns.
    outcome, weights
        One value for each row. Weights are positive, and the outcome's squares are finite.
    dependence
        Which rows are correlated.
    alpha
        The probability of any confirmed pattern, if no column predicts the outcome.
    positive_only
        Whether to find only segments in which the outcome is high.
    is_homoscedastic
        Whether the outcome has light tails and one variance if no column matters. This allows a
        more powerful test of small segments.

    Returns
    -------
    PatternSearch
    """
    weights = weights / weights.sum() * len(weights)
    winsorized, bounded = _clip_extremes(outcome)
    mean = np.average(winsorized, weights=weights)
    deviation = math.sqrt(np.average((winsorized - mean) ** 2, weights=weights))
    centered = bounded - np.average(bounded, weights=weights)
    if not table.columns or deviation <= 1e-9 * np.abs(winsorized).mean():
        return PatternSearch([], 0.0, centered, bounded)
    search = _Search(
        table,
        (winsorized - mean) / deviation,
        weights,
        dependence,
        alpha,
        positive_only=positive_only,
        is_homoscedastic=is_homoscedastic,
    )
    patterns, stronger = [], Projection(weights)
    for pattern in search.iter_patterns(winsorized / deviation):
        residuals = stronger.compute_residuals(centered)
        # Winsorizing understates a rare and very large effect, which its description does not.
        described = min(
            stronger.compute_explained(pattern.description, residuals),
            Projection(weights).compute_explained(pattern.description, centered),
        )
        explained = max(described, pattern.explained * deviation**2)
        patterns.append(
            replace(pattern, explained=explained, described=described, residuals=residuals)
        )
        stronger.add_regressors(pattern.description.values)
    patterns.sort(key=lambda pattern: -pattern.explained)
    remaining = search.estimate_remaining_share() * deviation**2
    predictable = sum(pattern.explained for pattern in patterns) + remaining
    return PatternSearch(patterns, predictable, stronger.compute_residuals(centered), bounded)


def _clip_extremes(outcome: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Clip the values that are extreme by either criterion, and those that are by both."""
    median = np.median(outcome)
    deviations = outcome - median
    limits = (
        np.sort(np.abs(deviations))[-min(_EXTREME_RANK, len(outcome))],
        _EXTREME_FACTOR * compute_magnitude_quantile(deviations, _EXTREME_QUANTILE, 0.0),
    )
    low, high = (outcome.clip(median - limit, median + limit) for limit in sorted(limits))
    return low, high


class _Search:
    """The search on a standardized outcome."""

    def __init__(
        self,
        table: BinnedTable,
        outcome: FloatArray,
        weights: FloatArray,
        dependence: RowDependence,
        alpha: float,
        *,
        positive_only: bool,
        is_homoscedastic: bool,
    ) -> None:
        self._table, self._outcome, self._weights = table, outcome, weights
        self._dependence, self._positive_only = dependence, positive_only
        self._is_homoscedastic = is_homoscedastic
        self._critical_value = compute_critical_value(alpha)
        self._stronger = Projection(weights)  # on the accepted patterns
        self._pattern_count = 0
        cell_count = table.row_count * max(len(table.bins), _MIN_COSTED_VIEWS)
        repeat_count = min(max(_MAX_REPEATED_CELLS // cell_count, 1), _MAX_REPEATS)
        self._fold_count = self._choose_fold_count()
        self._fit = fit = self._cross_fit(dependence.list_record_folds(repeat_count), MAX_TERMS)
        self._strict_fits: list[tuple[Partition, CrossFit]] | None = None
        self._residuals = outcome - fit.sum_components(fit.components)
        # Pratt's measure: the covariances of the components with the outcome add up to R². A
        # column that only adjusts for another one gets none, and neither does a mere proxy.
        self._shares = {
            columns: self._stronger.compute_covariance(values.mean(axis=0), outcome)
            for columns, values in fit.components.items()
            if columns
        }

    def _choose_fold_count(self) -> int:
        """Two folds take half the time, and suffice for a clear pattern in many rows."""
        if self._table.row_count < _MIN_TWO_FOLD_ROWS:
            return FOLD_COUNT
        variances = self._weights**2
        residuals = clip_residuals(self._outcome, self._weights)
        values = standardize_residuals(residuals, self._weights, variances)
        scanner = GateScanner(self._table, "all", variances)
        is_clear = (
            values is not None and scanner.find_best_term(values)[0].score > _MIN_TWO_FOLD_SCORE
        )
        return 2 if is_clear else FOLD_COUNT

    def estimate_remaining_share(self) -> float:
        """Return the share that the terms of no pattern explain, or 0 if it is not significant."""
        fitted = self._fit.sum_components(self._shares)
        residuals = self._stronger.compute_residuals(self._outcome)
        if self._compute_z_score(fitted, residuals) <= self._critical_value:
            return 0.0
        return self._compute_share(fitted, residuals)

    def _compute_share(self, fitted: FloatArray, residuals: FloatArray) -> float:
        """Return Pratt's measure, unless the stronger patterns leave less to explain."""
        mean, outcomes = fitted.mean(axis=0), (self._outcome, residuals)
        return min(self._stronger.compute_covariance(mean, each) for each in outcomes)

    def iter_patterns(self, uncentered_outcome: FloatArray) -> Iterator[Pattern]:
        """Test the columns by descending share, each net of the patterns before it."""
        shares, columns = self._shares, set(range(len(self._table.columns)))
        while self._pattern_count < MAX_PATTERNS and (columns := columns & set().union(*shares)):
            # Two columns split the share of their interaction, and the first one accepted gets it.
            column = max(
                sorted(columns),
                key=lambda column: sum(shares[key] / len(key) for key in shares if column in key),
            )
            columns.remove(column)
            keys = [key for key in shares if column in key]
            if pattern := self._test_column(column, keys, uncentered_outcome):
                yield pattern
                self._pattern_count += 1
                self._stronger.add_regressors(
                    pattern.description.values, self._fit.sum_components(keys).mean(axis=0)
                )
                for key in keys:
                    del shares[key]

    def _cross_fit(self, folds: Sequence[IntegerArray], max_terms: int) -> CrossFit:
        return cross_fit(
            self._table, self._outcome, self._weights,
            [each % self._fold_count for each in folds], positive_only=self._positive_only,
            max_terms=_MAX_POSITIVE_TERMS if self._positive_only else max_terms,
        )  # fmt: skip

    def _compute_z_score(self, fitted: FloatArray, residuals: FloatArray) -> float:
        """Test `fitted` alone, against `residuals`, and beside all the other terms."""
        outcomes = (self._outcome, residuals, self._residuals + fitted)
        records = self._dependence.records
        return compute_z_score(
            fitted, outcomes, self._weights, records, has_unit_variance=self._is_homoscedastic
        )

    def _test_column(
        self, column: int, keys: list[ColumnSet], uncentered_outcome: FloatArray
    ) -> Pattern | None:
        """Return the pattern of the components `keys`, if it is significant and material."""
        fitted = self._fit.sum_components(keys)
        residuals = self._stronger.compute_residuals(self._outcome)
        share = self._compute_share(fitted, residuals)
        if share < MIN_SHARE / 4:
            return None
        z_score = self._compute_z_score(fitted, residuals)
        is_significant = z_score > self._critical_value
        if not is_significant and (z_score < _MIN_UNCONFIRMED_Z_SCORE or share < _LARGE_SHARE / 4):
            return None
        describer = Describer(
            self._table,
            uncentered_outcome,
            residuals,
            self._weights,
            positive_only=self._positive_only,
        )
        gates = [gate for key in keys for gate in self._fit.gates[key]]
        if not (description := describer.describe_column(column, gates)):
            return None
        described = self._stronger.compute_explained(description, residuals)
        if not self._is_material(description, max(share, described), residuals):
            return None
        records = self._dependence.records
        pattern = Pattern(column, description, share, described, residuals, records.clusters)
        if is_significant:
            return self._confirm_pattern(pattern)
        return replace(pattern, is_confirmed=False) if described >= _LARGE_SHARE else None

    def _is_material(self, description: Description, share: float, residuals: FloatArray) -> bool:
        """Return whether a pattern with this `share` is worth reporting."""
        mask = description.predicates[0].compute_mask(self._table.frame)
        terms = self._weights[mask] * residuals[mask]
        is_clear = terms.sum() ** 2 >= _MIN_SLICE_Z_SCORE**2 * (terms @ terms)
        return share >= (MIN_SHARE if is_clear else _SMALL_SHARE)

    def _confirm_pattern(self, pattern: Pattern) -> Pattern | None:
        """Repeat the test on fits whose folds keep correlated rows together."""
        if self._strict_fits is None:
            self._strict_fits = list(self._iter_strict_fits(pattern.description))
        confirmed, outcomes = pattern, (self._outcome, pattern.residuals)
        for partition, fit in self._strict_fits:
            fitted = fit.sum_components(key for key in fit.components if pattern.column in key)
            if compute_z_score(fitted, outcomes, self._weights, partition) <= self._critical_value:
                min_share = _MIN_UNCONFIRMED_SHARES[min(self._pattern_count, 1)]
                is_large = max(pattern.described, pattern.explained) >= min_share
                return replace(pattern, is_confirmed=False) if is_large else None
            confirmed = replace(pattern, clusters=partition.clusters)
        return confirmed

    def _iter_strict_fits(self, strongest: Description) -> Iterator[tuple[Partition, CrossFit]]:
        """Runs of similar outcomes that the `strongest` pattern explains are not correlation."""
        projection = Projection(self._weights)
        projection.add_regressors(strongest.values)
        residuals = projection.compute_residuals(self._outcome)
        for partition in self._dependence.list_partitions(residuals):
            if partition.folds is self._dependence.records.folds:
                yield partition, self._fit
            else:
                yield partition, self._cross_fit([partition.folds], _MAX_STRICT_TERMS)
