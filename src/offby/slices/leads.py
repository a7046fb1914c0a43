"""Turn patterns into leads: their effects, bars and example rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import Batch
from offby.execution.row_labels import RowLabeler
from offby.io.parsing.views import CALENDAR_COMPONENTS
from offby.results import Interval, ScoredRow
from offby.slices.bars import build_pattern_bars, build_segment_bars, select_bar_bins
from offby.slices.corruption import CorruptSegment
from offby.slices.predicates import Condition, ContainsPhrase, InRange, IsIn, IsMissing, Predicate
from offby.slices.results import Lead, SliceEffect
from offby.slices.search.binned_table import BinnedTable
from offby.slices.search.description import Description
from offby.slices.search.patterns import Pattern
from offby.slices.totals import SliceTotalsAccumulator
from offby.statistics.distributions import compute_t_quantile

_EXAMPLE_COUNT = 3
_CONDITION_KINDS = {IsIn: "category", IsMissing: "missing", ContainsPhrase: "word"}
_MIN_DESCRIBED_FRACTION = 0.7  # of a lead's gain, for the sentence to credit it to the slice
_MIN_PROPORTIONAL_STATISTIC = 4.0  # twice the log-likelihood ratio against a constant shift
_MIN_CORRUPT_SHIFT = 0.5  # of the mean absolute error in a corrupt segment, to be worth quoting
_MAX_DISTORTION = 0.5  # of the plain mean error by irregular rows, relative to the effect


class LeadBuilder:
    """Builds leads from the searched rows, and from `totals` once the second pass has filled it.

    Outcomes are in multiples of `unit`. `sample_weights` undo the oversampling of the worst rows.
    """

    def __init__(
        self,
        table: BinnedTable,
        sample_weights: FloatArray,
        unit: float,
        labeler: RowLabeler,
        patterns: Sequence[Pattern],
        baseline_index: int | None = None,
    ) -> None:
        self._table, self._weights, self._unit, self._labeler = table, sample_weights, unit, labeler
        self._rows, self._example_indices = Batch(table.frame.frame), list[int]()
        descriptions = [pattern.description for pattern in patterns]
        self._bar_bins = {
            bins: select_bar_bins(
                bins, bins.compute_codes(table.frame), self._rows.error, _list_conditions(each)
            )
            for each in descriptions
            if (bins := each.bins)
        }
        predicates = [predicate for each in descriptions for predicate in each.predicates]
        binnings = list(self._bar_bins.values())
        self.totals = SliceTotalsAccumulator(predicates, binnings, baseline_index)

    def build_shift_lead(self, pattern: Pattern, errors: FloatArray, gain: float) -> Lead:
        """Build a lead for a shift in the mean of `errors`, whose extreme values are clipped."""
        effects = []
        for predicate in pattern.description.predicates:
            effect = self._measure_slice(predicate, pattern, pattern.residuals, is_contrast=True)
            mask = predicate.compute_mask(self._table.frame)
            mean = self._unit * self._compute_mean(errors, mask)
            tolerance = max(_MAX_DISTORTION * abs(effect.value), np.ptp(effect.interval))
            regular_mean = mean if abs(mean - effect.mean_error) > tolerance else None
            is_proportional = regular_mean is None and self._is_proportional(errors, mask)
            effects.append(
                replace(effect, regular_mean_error=regular_mean, is_proportional=is_proportional)
            )
        # The best examples have the slice's mean error and little other error.
        main = effects[0]
        typical = main.mean_error if main.regular_mean_error is None else main.regular_mean_error
        kind = _classify_description(pattern.description)
        lead = self._build_lead(pattern, kind, effects, np.abs(self._rows.error - typical))
        exceeds_slices = pattern.described < _MIN_DESCRIBED_FRACTION * pattern.explained
        return replace(lead, gain=gain, exceeds_slices=exceeds_slices)

    def build_scatter_lead(self, pattern: Pattern, relative_residuals: FloatArray) -> Lead:
        """Build a lead for a segment with larger errors than its predictions imply."""
        [predicate] = pattern.description.predicates
        mask = predicate.compute_mask(self._table.frame)
        inside, outside = (self._compute_mean(relative_residuals, each) for each in (mask, ~mask))
        totals = self.totals.get_slice_totals(predicate)[0]
        scale = totals.absolute_outcome / totals.weight / inside / self._unit
        effect = self._measure_slice(predicate, pattern, scale * (relative_residuals - outside))
        lead = self._build_lead(pattern, "scatter", [effect], -self._rows.absolute_error)
        return replace(lead, scatter_ratio=inside / outside if outside else math.inf)

    def build_corrupt_lead(self, segment: CorruptSegment, errors: FloatArray, gain: float) -> Lead:
        """Build a lead for a corrupt segment: as a shift if it has a clear one, else as scatter."""
        pattern, magnitudes = segment.pattern, np.abs(errors - np.median(errors))
        [predicate], mask = pattern.description.predicates, segment.mask
        inside, outside = (self._compute_mean(magnitudes, each) for each in (mask, ~mask))
        shift = self._measure_slice(predicate, pattern, pattern.residuals, is_contrast=True)
        if abs(shift.value) < max(np.ptp(shift.interval), _MIN_CORRUPT_SHIFT * self._unit * inside):
            lead = self.build_scatter_lead(pattern, magnitudes)
        else:
            lead = self.build_shift_lead(pattern, errors, gain)
        ratio = inside / outside if outside else math.inf
        return replace(lead, gain=gain, scatter_ratio=ratio, corruption=segment.corruption)

    def build_worse_lead(self, pattern: Pattern, excess_errors: FloatArray, name: str) -> Lead:
        """Build a lead for a segment in which the baseline model `name` has smaller errors."""
        [predicate] = pattern.description.predicates
        effect = self._measure_slice(predicate, pattern, excess_errors)
        totals = self.totals.get_slice_totals(predicate)[0]
        shift = totals.outcome / totals.weight - effect.value  # from the searched rows to all
        interval = Interval(effect.interval.low + shift, effect.interval.high + shift)
        effect = replace(effect, value=effect.value + shift, interval=interval)
        return replace(
            self._build_lead(pattern, "worse", [effect], -excess_errors), baseline_name=name
        )

    def _compute_mean(self, values: FloatArray, mask: BooleanArray) -> float:
        return float(np.average(values[mask], weights=self._weights[mask]))

    def _measure_slice(
        self,
        predicate: Predicate,
        pattern: Pattern,
        values: FloatArray,
        *,
        is_contrast: bool = False,
    ) -> SliceEffect:
        """Estimate the slice's mean of `values`: if `is_contrast`, less their overall mean."""
        mask = predicate.compute_mask(self._table.frame)
        inside, outside = self.totals.get_slice_totals(predicate)
        value, mean_error = (
            self._unit * self._compute_mean(values, mask),
            inside.error / inside.weight,
        )
        margin = self._compute_margin(values, mask, pattern.clusters, is_contrast=is_contrast)
        mean_margin = self._compute_margin(self._rows.error / self._unit, mask, pattern.clusters)
        if len(np.unique(pattern.clusters[mask])) > np.count_nonzero(mask) / 2:
            # With independent rows, the whole table is more precise than the searched rows.
            mean_margin *= math.sqrt(np.count_nonzero(mask) / inside.row_count)
        return SliceEffect(
            predicate=predicate,
            row_count=int(inside.row_count),
            value=value,
            interval=Interval(value - margin, value + margin),
            mean_error=mean_error,
            mean_interval=Interval(mean_error - mean_margin, mean_error + mean_margin),
            other_mean_error=outside.error / (outside.weight or math.inf),
            ratio=1 + inside.error / inside.predicted if inside.predicted else math.nan,
        )

    def _compute_margin(
        self,
        values: FloatArray,
        mask: BooleanArray,
        clusters: IntegerArray,
        *,
        is_contrast: bool = False,
    ) -> float:
        """Return the cluster-robust 95% margin of error of the slice's mean, in target units."""
        means = np.where(mask, *(self._compute_mean(values, each) for each in (mask, ~mask)))
        leverages = mask / self._weights[mask].sum() - is_contrast / self._weights.sum()
        influences = np.bincount(clusters, self._weights * leverages * (values - means))
        degrees_of_freedom = max(len(np.unique(clusters[mask])) - 1, 1)
        standard_error = math.sqrt(
            influences @ influences * (degrees_of_freedom + 1) / degrees_of_freedom
        )
        return self._unit * standard_error * compute_t_quantile(0.05, degrees_of_freedom)

    def _is_proportional(self, errors: FloatArray, mask: BooleanArray) -> bool:
        """Return whether a multiple of the predictions fits the slice better than a constant."""
        if self._table.scale is None or not (scale := self._table.scale[mask]).any():
            return False
        errors, weights = errors[mask], self._weights[mask]
        constant, proportional = (
            weights @ (errors - regressor * (weights @ errors) / (weights @ regressor)) ** 2
            for regressor in (np.ones(len(scale)), scale)
        )
        tolerance = 1e-12 * (weights @ errors**2)
        return bool(
            constant > proportional * math.exp(_MIN_PROPORTIONAL_STATISTIC / len(scale)) + tolerance
        )

    def _select_examples(self, predicate: Predicate, ranks: FloatArray) -> tuple[ScoredRow, ...]:
        """Select the matching rows of lowest rank, preferring those that no other lead shows."""
        matches = np.flatnonzero(predicate.compute_mask(self._table.frame))
        order = np.lexsort([ranks[matches], np.isin(matches, self._example_indices)])
        indices = matches[order[:_EXAMPLE_COUNT]]
        self._example_indices.extend(indices.tolist())
        return self._labeler.describe_rows(self._rows.take_rows(indices))

    def _build_lead(
        self, pattern: Pattern, kind: str, effects: Sequence[SliceEffect], ranks: FloatArray
    ) -> Lead:
        description, predicate = pattern.description, effects[0].predicate
        if description.bins:
            bins = self._bar_bins[description.bins]
            totals = self.totals.get_bin_totals(bins)
            bars = build_pattern_bars(bins, totals, _list_conditions(description))
        else:
            bars = build_segment_bars(predicate, *self.totals.get_slice_totals(predicate))
        numeric_columns = {
            bins.view.column for bins in self._table.bins if bins.view.parser.kind == "number"
        }
        return Lead(
            kind=kind,
            columns=predicate.columns,
            gain=0.0,
            examples=self._select_examples(predicate, ranks),
            bars=bars,
            features=tuple(
                _format_feature(each, kind, is_numeric=each.column in numeric_columns)
                for each in predicate.conditions
            ),
            slices=tuple(effects),
            confirmed=pattern.is_confirmed,
            is_pattern=description.bins is not None,
        )


def _list_conditions(description: Description) -> list[Condition]:
    return [each for predicate in description.predicates for each in predicate.conditions]


def _classify_description(description: Description) -> str:
    """Return the `Lead.kind` of a shift."""
    condition, *others = description.predicates[0].conditions
    view = condition.view
    if others:
        return "segment"
    if view.parser.kind == "date" and (description.bins or isinstance(condition, InRange)):
        return "drift" if view.is_time else view.component
    if description.shape == "levels":
        return "category" if view.parser.kind == "label" else "curve"
    if description.shape == "segment":
        return _CONDITION_KINDS.get(type(condition), "segment")
    return description.shape


def _format_feature(condition: Condition, kind: str, *, is_numeric: bool) -> str:
    """Return the feature specification with which `fit` can model `condition`."""
    view = condition.view
    if isinstance(condition, ContainsPhrase):
        return f"{view.column}:has={condition.phrase}"
    if view.component in CALENDAR_COMPONENTS:
        return f"{view.column}:{view.component}"
    has_levels = isinstance(condition, InRange) and len(condition.levels) > 2 and kind != "trend"
    if is_numeric and (has_levels or view.parser.kind == "label"):
        return f"{view.column}:category"
    return view.column
