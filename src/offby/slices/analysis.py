"""The lead search: screen the columns, find patterns in a sample, and measure them on all rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from offby.aggregation.sample import subsample_with_weights
from offby.array_types import BooleanArray, FloatArray
from offby.batch import PREDICTED, Batch
from offby.execution.row_labels import RowLabeler
from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.metrics.moments import Moments
from offby.results import Finding
from offby.roles import ColumnRoles
from offby.slices.corruption import CorruptionSearch, CorruptSegment
from offby.slices.distinctive_values import find_distinctive_values
from offby.slices.leads import LeadBuilder
from offby.slices.partitions import RowDependence, compute_record_keys
from offby.slices.results import Lead, Search
from offby.slices.scatter import MIN_SCATTER_RATIO, compute_relative_residuals
from offby.slices.screening import Screening, screen_columns
from offby.slices.search.binned_table import BinnedTable
from offby.slices.search.patterns import (
    MAX_PATTERNS,
    MIN_SHARE,
    Pattern,
    PatternSearch,
    find_patterns,
)
from offby.slices.totals import SliceTotalsAccumulator
from offby.statistics.clustering import Dependence
from offby.statistics.leakage import Leak

MIN_ROWS = 50
# This many rows reveal a cause of about `MIN_SHARE`, so more would hardly change the leads.
MAX_SEARCH_ROWS = 20_000
_SHIFT_ALPHA, _SCATTER_ALPHA = 0.04, 0.01
_MIN_EXCESS_ERROR = 0.05  # in a segment where a baseline model wins, as a fraction of the MAE
_DETECTABLE_STATISTIC = 50.0  # the chi-squared statistic of a cause that is usually found
_ROUNDING_TOLERANCE = 1e-13  # a smaller relative error is floating-point rounding
_MAX_DESCRIBED_OUTLIERS = 3  # more outliers than this are enough for a significance test


@dataclass(frozen=True, kw_only=True)
class SearchInputs:
    """The results of the first pass that the search needs. No row has zero weight."""

    rows: Batch  # a uniform sample of the table, followed by the worst rows that it lacks
    sample_size: int
    worst_rows: Batch
    roles: ColumnRoles
    other_columns: Sequence[str]
    parse_options: ParseOptions
    moments: Moments
    dependence: Dependence
    labeler: RowLabeler
    seed: int
    is_cross_fitted: bool = False  # whether duplicates of a record may differ in prediction
    features: Collection[str] | None = None  # the columns that the model uses, if known
    is_explained: BooleanArray | None = None  # marks the `rows` that a finding accounts for


class SliceAnalysis:
    """Searches on construction. Leads are available once `accumulators` are filled."""

    def __init__(self, inputs: SearchInputs) -> None:
        self._inputs = inputs
        is_selected, weights = subsample_with_weights(
            inputs.rows, inputs.worst_rows, inputs.moments.weight, MAX_SEARCH_ROWS, inputs.seed
        )
        self._frame = ParsedFrame(inputs.rows.filter_rows(is_selected).frame)
        self._screening = screen_columns(
            self._frame,
            inputs.other_columns,
            inputs.roles,
            inputs.parse_options,
            row_count=inputs.moments.row_count,
        )
        frame = self._frame
        if inputs.is_explained is not None:
            is_regular = ~inputs.is_explained[is_selected]
            frame, weights = frame.filter_rows(pl.Series(is_regular)), weights * is_regular
        self._errors: _ErrorSearch | None = None
        self._baselines: list[_BaselineSearch] = []
        if frame.frame.height >= MIN_ROWS and self._screening.views:
            rows = _SearchRows(inputs, frame, weights[weights > 0], self._screening)
            self._errors = _ErrorSearch(rows, inputs.moments, weights.sum())
            baseline_count = len(inputs.roles.baselines)
            self._baselines = [
                _BaselineSearch(rows, i, baseline_count) for i in range(baseline_count)
            ]

    @property
    def accumulators(self) -> list[SliceTotalsAccumulator]:
        """The accumulators for the second pass."""
        totals = [search.builder.totals for search in (self._errors, *self._baselines) if search]
        return [each for each in totals if each.predicates]

    @property
    def required_columns(self) -> list[str]:
        """The columns that `accumulators` read."""
        predicates = [each for totals in self.accumulators for each in totals.predicates]
        return list(dict.fromkeys(name for each in predicates for name in each.columns))

    @property
    def leaks(self) -> list[Leak]:
        """The likely leaks, whose columns are not searched."""
        return self._screening.leaks

    def find_leads(self) -> tuple[Lead, ...]:
        """Return the leads by descending gain."""
        leads, features = self._errors.build_leads() if self._errors else [], self._inputs.features
        if features is None:
            return tuple(leads)
        return tuple(
            replace(lead, unused_columns=tuple(n for n in lead.columns if n not in features))
            for lead in leads
        )

    def find_worse_segments(self, baseline_index: int) -> tuple[Lead, ...]:
        """Return the segments in which the model is worse than one baseline model."""
        if not self._baselines:
            return ()
        name = self._inputs.roles.baselines[baseline_index]
        return self._baselines[baseline_index].build_leads(name, float(self._inputs.moments.mae))

    def describe_worst_row(self, outlier_count: int | None, leads: Sequence[Lead]) -> list[Finding]:
        """Report the worst row's distinctive values, if it dominates or no test is possible."""
        inputs, rows = self._inputs, Batch(self._frame.frame)
        is_dominant = (
            outlier_count is not None
            and outlier_count <= _MAX_DESCRIBED_OUTLIERS
            and not any(lead.gain > 0.5 for lead in leads)
        )
        if not inputs.moments.mae or not (is_dominant or len(rows) < MIN_ROWS):
            return []
        worst = inputs.worst_rows.take_rows(slice(1))
        index = int(np.argmax(rows.row_index == worst.row_index[0]))
        if not (cells := find_distinctive_values(index, self._screening.views, self._frame)):
            return []
        is_complete = inputs.sample_size == len(inputs.rows) == len(rows)
        values = {
            "row_id": inputs.labeler.format_ids(worst)[0],
            "cells": tuple(cells),
            "sample_size": None if is_complete else len(rows),
        }
        return [Finding("sets_apart", "info", tuple(cell.view.column for cell in cells), values)]

    def summarize_search(self, leads: Sequence[Lead]) -> Search:
        """Return the searched and excluded columns, and how much of the error they predict."""
        columns = tuple(dict.fromkeys(view.column for view in self._screening.views))
        search = Search(columns, self._screening.exclusions, bool(self._errors), len(leads))
        return self._errors.add_shares(search) if self._errors else search


class _SearchRows:
    """The binned rows that every search uses, whatever its outcome."""

    def __init__(
        self, inputs: SearchInputs, frame: ParsedFrame, weights: FloatArray, screening: Screening
    ) -> None:
        self.batch, self.weights, self._labeler = Batch(frame.frame), weights, inputs.labeler
        prediction = ColumnView(ColumnParser(PREDICTED, "number"))
        self.table = BinnedTable(frame, [*screening.views, *screening.code_views], prediction)
        columns = [frame.parse_column(parser) for parser in screening.record_parsers]
        keys = compute_record_keys(self.batch, columns, is_cross_fitted=inputs.is_cross_fitted)
        self.dependence = RowDependence(self.batch, keys, inputs.dependence, inputs.seed)

    def normalize_errors(self, errors: FloatArray) -> tuple[FloatArray, float]:
        """Return `errors` divided by the largest, so that squares are finite, and the divisor."""
        errors = errors * (np.abs(errors) > _ROUNDING_TOLERANCE * np.abs(self.batch.actual))
        unit = float(np.abs(errors).max()) or 1.0
        return errors / unit, unit

    def fill_with_mean(self, values: FloatArray, is_present: BooleanArray) -> FloatArray:
        """Return `values` in the rows `is_present`, and their mean in the other rows."""
        filled = np.full(len(is_present), np.average(values, weights=self.weights[is_present]))
        filled[is_present] = values
        return filled

    def find_shifts(self, errors: FloatArray) -> PatternSearch:
        """Return the patterns in the mean of `errors`."""
        return find_patterns(self.table, errors, self.weights, self.dependence, alpha=_SHIFT_ALPHA)

    def find_corrupt_segment(self, shifts: PatternSearch, unit: float) -> CorruptSegment | None:
        """Return a segment with wrong inputs, whose errors `shifts` do not account for."""
        if not self.table.columns:
            return None
        return CorruptionSearch(
            self.table, self.batch.predicted / unit, self.weights, self.dependence, shifts
        ).find_segment()

    def find_high_segments(
        self, outcome: FloatArray, alpha: float, *, is_homoscedastic: bool = False
    ) -> list[Pattern]:
        """Return the segments in which `outcome` is higher than elsewhere."""
        return find_patterns(
            self.table, outcome, self.weights, self.dependence, alpha=alpha, positive_only=True,
            is_homoscedastic=is_homoscedastic,
        ).patterns  # fmt: skip

    def create_builder(
        self, patterns: Sequence[Pattern], unit: float, baseline_index: int | None = None
    ) -> LeadBuilder:
        """Return the builder of the leads of `patterns`."""
        return LeadBuilder(self.table, self.weights, unit, self._labeler, patterns, baseline_index)


class _ErrorSearch:
    """A corrupt segment, shifts in the mean error of the other rows, and then high scatter."""

    def __init__(self, rows: _SearchRows, moments: Moments, weight_fraction: float) -> None:
        errors, unit = rows.normalize_errors(rows.batch.error)
        self._rows, self._shifts = rows, rows.find_shifts(errors)
        self._errors = errors = self._shifts.bounded_outcome
        # Converts a variance in the searched rows to a fraction of the table's squared error.
        self._share_factor = weight_fraction * (unit / (float(moments.rmse) or np.inf)) ** 2
        self._mean_square = float(np.average(errors**2, weights=rows.weights))
        self._corrupt = rows.find_corrupt_segment(self._shifts, unit) if self._has_noise() else None
        self._patterns, is_sound = self._shifts.patterns, np.ones(len(errors), bool)
        if self._corrupt:
            is_sound = ~self._corrupt.mask
            self._shifts = rows.find_shifts(rows.fill_with_mean(errors[is_sound], is_sound))
            self._patterns = [self._corrupt.pattern, *self._shifts.patterns[: MAX_PATTERNS - 1]]
        predicted, residuals = rows.batch.predicted[is_sound], self._shifts.residuals[is_sound]
        relative = compute_relative_residuals(predicted, residuals)
        self._relative = rows.fill_with_mean(relative, is_sound)
        self._scatter = self._find_scatter() if self._has_noise() else []
        self.builder = rows.create_builder([*self._patterns, *self._scatter], unit)

    def _compute_residual_variance(self) -> float:
        return float(np.average(self._shifts.residuals**2, weights=self._rows.weights))

    def _has_noise(self) -> bool:
        """Return whether the shifts leave more than rounding error."""
        return self._compute_residual_variance() > 1e-18 * self._mean_square

    def _find_scatter(self) -> list[Pattern]:
        rows, predicates = self._rows, (each.description.predicates[0] for each in self._patterns)
        used_columns = {name for predicate in predicates for name in predicate.columns}
        if len(self._patterns) == MAX_PATTERNS:
            return []

        def is_reportable(pattern: Pattern) -> bool:
            [predicate] = pattern.description.predicates
            mask = predicate.compute_mask(rows.table.frame)
            inside, outside = (
                np.average(self._relative[each], weights=rows.weights[each])
                for each in (mask, ~mask)
            )
            return bool(inside >= MIN_SCATTER_RATIO * outside) and used_columns.isdisjoint(
                predicate.columns
            )

        # The square root of an absolute residual is nearly normal, as the penalties assume.
        outcome = np.sqrt(self._relative)
        patterns = rows.find_high_segments(outcome, _SCATTER_ALPHA, is_homoscedastic=True)
        return list(filter(is_reportable, patterns))[: MAX_PATTERNS - len(self._patterns)]

    def _convert_to_share(self, variance: float) -> float:
        return min(float(variance * self._share_factor), 1.0)

    def build_leads(self) -> list[Lead]:
        """Return the leads by descending gain, which is 0 for plain scatter."""
        leads = sorted(map(self._build_lead, self._patterns), key=lambda lead: -lead.gain)
        return leads + [
            self.builder.build_scatter_lead(each, self._relative) for each in self._scatter
        ]

    def _build_lead(self, pattern: Pattern) -> Lead:
        gain = self._convert_to_share(pattern.explained)
        if self._corrupt and pattern is self._corrupt.pattern:
            return self.builder.build_corrupt_lead(self._corrupt, self._errors, gain)
        return self.builder.build_shift_lead(pattern, self._errors, gain)

    def add_shares(self, search: Search) -> Search:
        """Return `search` with its fractions of the squared error."""
        independent_count = self._rows.dependence.independent_count
        detectable = _DETECTABLE_STATISTIC / (_DETECTABLE_STATISTIC + independent_count)
        variance = self._compute_residual_variance()
        excess = self._corrupt.pattern.explained if self._corrupt else 0.0
        return replace(
            search,
            predictable=self._convert_to_share(excess + self._shifts.predictable),
            covered=self._convert_to_share(sum(each.explained for each in self._patterns)),
            detectable=self._convert_to_share(max(detectable, MIN_SHARE) * variance),
            regular_share=self._convert_to_share(self._mean_square) if self._mean_square else 1.0,
        )


class _BaselineSearch:
    """Segments in which the model loses to one baseline model, and by more than elsewhere."""

    def __init__(self, rows: _SearchRows, index: int, baseline_count: int) -> None:
        self._excess, unit = rows.normalize_errors(rows.batch.compute_excess_error(index))
        self._patterns = rows.find_high_segments(self._excess, _SHIFT_ALPHA / baseline_count)
        self.builder = rows.create_builder(self._patterns, unit, index)

    def build_leads(self, name: str, mae: float) -> tuple[Lead, ...]:
        """Return the segments whose loss to the baseline model `name` is clear and material."""
        leads = (self.builder.build_worse_lead(each, self._excess, name) for each in self._patterns)
        return tuple(
            lead
            for lead in leads
            if lead.effect >= _MIN_EXCESS_ERROR * mae
            and (lead.interval.low > 0 or not lead.confirmed)
        )
