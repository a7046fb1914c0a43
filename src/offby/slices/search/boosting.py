"""Cross-fitted, fully corrective boosting (orthogonal matching pursuit) on binned columns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np

from offby.array_types import FloatArray, IntegerArray, NumericArray
from offby.io.prefetch import count_threads, prefetch_map
from offby.slices.search.binned_table import CONTROL, BinnedTable, Segment
from offby.slices.search.scanning import (
    Candidate,
    Gate,
    GateScanner,
    clip_residuals,
    standardize_residuals,
)

MAX_TERMS = 16
# A term may score somewhat below its penalty: the held-out rows decide, not the search.
_MIN_FIRST_SCORE, _MIN_SCORE = -8.0, -2.0
# Gates are the best current segments, those of the latest terms, and those of high variance.
_BEST_GATE_COUNT, _RECENT_GATE_COUNT, _VARIANCE_GATE_COUNT = 4, 4, 2
_MAX_SWAP_DEFICIT = 8.0  # a pair this far below the best single term is not worth a second scan
# Only the best few gates are scanned again, until the best score has fallen to this fraction.
_ACTIVE_GATE_COUNT, _RESCAN_FRACTION = 2, 0.3
_VARIANCE_BIN_COUNT, _VARIANCE_PRIOR_ROWS = 8, 30
_RIDGE = 1e-3
_MAX_CACHED_SCANNERS = 16  # each holds the bins of the rows in its gate
_MIN_THREADED_CELLS = 250_000  # in a smaller table, most of the time is spent holding the GIL

ColumnSet = frozenset[int]
_get_score = attrgetter("score")


@dataclass(frozen=True)
class CrossFit:
    """Out-of-fold fitted values, summed over the terms that use the same columns.

    Columns are indices into `BinnedTable.columns`. The empty set holds the terms of the control.
    Each component has one row for each repeat of the cross-fit.
    """

    components: dict[ColumnSet, FloatArray]
    gates: dict[ColumnSet, list[Segment]]  # of the terms, once for each use

    def sum_components(self, column_sets: Iterable[ColumnSet]) -> FloatArray:
        """Return the sum of the components with the keys `column_sets`, or 0 if there are none."""
        return np.atleast_2d(sum(self.components[columns] for columns in column_sets))


def cross_fit(
    table: BinnedTable,
    outcome: FloatArray,
    weights: FloatArray,
    fold_assignments: Sequence[IntegerArray],
    *,
    max_terms: int = MAX_TERMS,
    positive_only: bool = False,
) -> CrossFit:
    """Predict each fold's deviations from the mean `outcome` with a model of the other folds.

    This is repeated for each of `fold_assignments`. `outcome` should have a variance near 1. A row
    of zero weight is predicted but never fitted.
    With `positive_only`, the only terms are segments in which the outcome is high.
    """
    fit_terms = partial(_fit_terms, table, outcome, max_terms, positive_only=positive_only)
    masks = [
        (repeat, folds == fold)
        for repeat, folds in enumerate(fold_assignments)
        for fold in np.unique(folds)
        if weights[folds != fold].any()
    ]
    thread_count = count_threads() if table.membership.nnz >= _MIN_THREADED_CELLS else 1
    shape = len(fold_assignments), table.row_count
    components = defaultdict[ColumnSet, FloatArray](lambda: np.zeros(shape))
    gates = defaultdict[ColumnSet, list[Segment]](list)
    for (repeat, is_held_out), terms in prefetch_map(
        lambda item: fit_terms(weights * ~item[1]), masks, thread_count
    ):
        for term, values in terms:
            for views, part in _decompose_term(table, term, values, weights):
                columns = frozenset(table.column_indices[views].tolist()) - {CONTROL}
                components[columns][repeat] += part * is_held_out
                gates[columns] += (
                    [term.gate] if len(views) > 1 and isinstance(term.gate, Segment) else []
                )
    return CrossFit(dict(components), dict(gates))


def _fit_terms(
    table: BinnedTable,
    outcome: FloatArray,
    max_terms: int,
    weights: FloatArray,
    *,
    positive_only: bool,
) -> list[tuple[Candidate, FloatArray]]:
    """Return the terms of one model, each with its part of the fitted values."""
    model = _Model(outcome, weights, max_terms)
    selector = _TermSelector(table, model.compute_residuals(), weights, positive_only=positive_only)
    terms: list[Candidate] = []
    while len(terms) < max_terms:
        term = selector.select_term(model.compute_residuals())
        if not term or term.score < (_MIN_SCORE if terms else _MIN_FIRST_SCORE):
            break
        if not model.add_term(term.compute_values(table)):
            break
        terms.append(term)
    return list(zip(terms, model.compute_contributions(), strict=True))


def _decompose_term(
    table: BinnedTable, term: Candidate, values: FloatArray, weights: FloatArray
) -> list[tuple[list[int], FloatArray]]:
    """Split the `values` of a pair into two main effects and an interaction, with their views.

    Otherwise each column would share the credit for the other's main effect.
    """
    if not isinstance(term.gate, Segment):
        return [([term.view_index], values)]
    factors = np.array(
        [table.compute_indicator(term.gate), replace(term, gate="all").compute_values(table)]
    )
    factors -= (factors @ weights / weights.sum())[:, None]
    weighted = factors * weights
    first, second = np.linalg.lstsq(weighted @ factors.T, weighted @ values)[0][:, None] * factors
    views = [term.gate.view_index, term.view_index]
    return [(views[:1], first), (views[1:], second), (views, values - first - second)]


class _Model:
    """A weighted least-squares fit that grows by one term at a time."""

    def __init__(self, outcome: FloatArray, weights: FloatArray, max_terms: int) -> None:
        self._weights = weights
        self._outcome = self._center(outcome)
        self._storage, self._gram = np.empty((max_terms, len(outcome))), np.eye(max_terms)
        self._terms = self._storage[:0]
        self._inverse: NumericArray = np.empty((0, 0))
        self._coefficients = np.empty(0)

    def _center(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - self._weights @ values / self._weights.sum())

    def _regress(self, values: FloatArray) -> FloatArray:
        return np.asarray(self._inverse @ (self._terms @ (self._weights * values)))

    def add_term(self, values: FloatArray) -> bool:
        """Refit with one more term. Return False if it is constant."""
        values, index = self._center(values), len(self._terms)
        if (norm := math.sqrt(self._weights @ (values * values))) < 1e-9:
            return False
        self._storage[index] = values / norm
        products = self._terms @ (self._weights * self._storage[index]) / (1 + _RIDGE)
        self._gram[index, :index] = self._gram[:index, index] = products
        self._terms = self._storage[: index + 1]
        self._inverse = np.linalg.inv(self._gram[: index + 1, : index + 1])
        self._coefficients = self._regress(self._outcome)
        return True

    def compute_residuals(self) -> FloatArray:
        """Return clipped residuals, made orthogonal to the terms so that none is chosen twice."""
        residuals = clip_residuals(self._outcome - self._coefficients @ self._terms, self._weights)
        return np.asarray(residuals - self._regress(residuals) @ self._terms)

    def compute_contributions(self) -> FloatArray:
        """Return each term's part of the fitted values."""
        return np.asarray(self._coefficients[:, None] * self._terms)


class _TermSelector:
    """Selects the terms of one fold's model, by a beam search over gates."""

    def __init__(
        self,
        table: BinnedTable,
        residuals: FloatArray,
        weights: FloatArray,
        *,
        positive_only: bool,
    ) -> None:
        relative_variances = _estimate_relative_variances(table, residuals, weights)
        self._weights = weights
        self._variances = variances = weights * weights * relative_variances
        self._get_scanner = lru_cache(_MAX_CACHED_SCANNERS)(
            lambda key: GateScanner(table, key, variances, positive_only=positive_only)
        )
        self._recent_gates: list[Segment] = []
        self._active_gates: list[Gate] = []
        self._rescan_score = math.inf
        self._fixed_gates: list[Gate] = []
        if not positive_only:
            self._fixed_gates += ["scale"] if table.scale is not None else []
            self._fixed_gates += self._find_variance_gates(residuals, np.sqrt(relative_variances))

    def _find_variance_gates(self, residuals: FloatArray, deviations: FloatArray) -> list[Segment]:
        """Find segments of high variance: an interaction may have no effect on their mean."""
        magnitudes = np.abs(residuals) / deviations
        magnitudes -= self._weights @ magnitudes / self._weights.sum()
        values = standardize_residuals(magnitudes * deviations, self._weights, self._variances)
        if values is None:
            return []
        scanner = self._get_scanner("all")
        scores = scanner.score_segments(scanner.compute_histogram(values)[0], positive_only=True)
        return scanner.list_best_segments(scores, _VARIANCE_GATE_COUNT) if scores.max() > 0 else []

    def select_term(self, residuals: FloatArray) -> Candidate | None:
        """Return the term with the best score, or None if `residuals` are all 0."""
        if (values := standardize_residuals(residuals, self._weights, self._variances)) is None:
            return None
        single, scores = self._get_scanner("all").find_best_term(values)
        best = max([single, *self._scan_gates(self._active_gates, values)], key=_get_score)
        if best.score < self._rescan_score:
            beam = self._get_scanner("all").list_best_segments(scores, _BEST_GATE_COUNT)
            gates = [*self._fixed_gates, *self._recent_gates[-_RECENT_GATE_COUNT:], *beam]
            candidates = self._scan_gates(gates, values)
            # The gate of the best pair was chosen without its partner, so choose it again.
            pair = next((each for each in candidates if isinstance(each.gate, Segment)), None)
            if (
                pair
                and isinstance(pair.function, Segment)
                and pair.score > best.score - _MAX_SWAP_DEFICIT
            ):
                candidates += self._scan_gates([pair.function], values)
            best = max([best, *candidates], key=_get_score)
            self._active_gates = [each.gate for each in candidates[:_ACTIVE_GATE_COUNT]]
            self._rescan_score = max(_RESCAN_FRACTION * best.score, _MIN_SCORE)
        used = best.gate if isinstance(best.gate, Segment) else best.function
        if isinstance(used, Segment):
            self._recent_gates = [*(gate for gate in self._recent_gates if gate != used), used]
        return best

    def _scan_gates(self, gates: Iterable[Gate], values: FloatArray) -> list[Candidate]:
        """Return the best term under each of `gates`, by descending score."""
        terms = (self._get_scanner(gate).find_best_term(values)[0] for gate in dict.fromkeys(gates))
        return sorted(terms, key=_get_score, reverse=True)


def _estimate_relative_variances(
    table: BinnedTable, residuals: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the variance at each row's value of the control, relative to the overall variance."""
    is_training = weights > 0
    if table.column_indices[-1] != CONTROL:
        return np.ones(table.row_count)
    codes = table.codes[-1] * _VARIANCE_BIN_COUNT // table.bins[-1].bin_count
    counts = np.bincount(codes, is_training)
    means = np.bincount(codes, is_training * residuals) / np.maximum(counts, 1)
    squares = np.bincount(codes, is_training * (residuals - means.take(codes)) ** 2)
    sums = squares * counts.sum() / (squares.sum() or 1.0)
    variances = (sums + _VARIANCE_PRIOR_ROWS) / (counts + _VARIANCE_PRIOR_ROWS)
    return np.asarray(variances.take(codes))
