"""The mergeable state from which any metric is computed, overall or by group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.errors import RowError
from offby.formatting import format_number, quote_text
from offby.metrics.base import Means, Metric, Residuals
from offby.metrics.moments import Moments
from offby.metrics.sketch import MedianSketch
from offby.metrics.states import Grouping


@dataclass(frozen=True)
class MetricSummary:
    """The moments of some rows, and by name the `MetricState` of each metric that is not fused."""

    moments: Moments = field(default_factory=Moments)
    states: Mapping[str, Any] = field(default_factory=dict)

    def merge(self, other: "MetricSummary") -> "MetricSummary":
        """Return the summary of the union of both row sets."""
        states = merge_states(self.states, other.states)
        return MetricSummary(self.moments.merge(other.moments), states)

    def select_groups(self, index: Any) -> "MetricSummary":
        """Return the summary of one group, or of an array of groups."""
        states = {name: state.select_groups(index) for name, state in self.states.items()}
        return MetricSummary(self.moments.select_groups(index), states)

    def scatter_groups(self, indices: IntegerArray, group_count: int) -> "MetricSummary":
        """Return a summary of `group_count` groups: these at `indices`, and the others empty."""
        states = {
            name: state.scatter_groups(indices, group_count) for name, state in self.states.items()
        }
        return MetricSummary(self.moments.scatter_groups(indices, group_count), states)

    def get_means(self, metric: Metric) -> Means:
        """Return the means of the row statistics of `metric`."""
        return metric.get_means(None if metric.is_fused else self.states[metric.name], self.moments)

    def is_approximate(self, metric: Metric) -> bool:
        """Return whether the value of `metric` comes from a compressed sketch."""
        state = self.states.get(metric.name)
        return isinstance(state, MedianSketch) and not state.is_exact

    @np.errstate(all="ignore")
    def compute_value(self, metric: Metric) -> Any:
        """Return the value of `metric`, or NaN where it is undefined."""
        value = metric.compute_value(self.get_means(metric), self.moments)
        return np.where(self.moments.weight > 0, value, np.nan)[()]

    def compute_influence(self, metric: Metric, residuals: Residuals, scale: Any) -> FloatArray:
        """Return each row's first-order effect on `metric`, divided by `scale`.

        For effects within groups, call this on ``select_groups(codes)``, with one code per row.
        """
        state = self.states.get(metric.name)
        return metric.compute_influence(state, self.moments, residuals, scale)


def summarize_rows(
    metrics: Sequence[Metric],
    actual: FloatArray,
    predicted: FloatArray,
    weight: FloatArray | None,
    series: IntegerArray | None = None,
) -> MetricSummary:
    """Summarize finite rows. A weighted row outside a metric's domain makes its value NaN."""
    return _summarize(metrics, actual, predicted, Grouping(len(actual), weight), series)


def summarize_groups(
    metrics: Sequence[Metric],
    codes: IntegerArray,
    group_count: int,
    actual: FloatArray,
    predicted: FloatArray,
    weight: FloatArray | None,
    series: IntegerArray | None = None,
) -> MetricSummary:
    """Summarize finite rows in the groups that `codes` assigns, as `summarize_rows` does."""
    grouping = Grouping(len(actual), weight, codes.astype(np.intp, copy=False), group_count)
    return _summarize(metrics, actual, predicted, grouping, series)


def _summarize(
    metrics: Sequence[Metric],
    actual: FloatArray,
    predicted: FloatArray,
    grouping: Grouping,
    series: IntegerArray | None,
) -> MetricSummary:
    moments = grouping.compute_moments(actual, predicted)
    return MetricSummary(moments, create_states(metrics, actual, predicted, grouping, series))


@np.errstate(all="ignore")
def create_states(
    metrics: Sequence[Metric],
    actual: FloatArray,
    predicted: FloatArray,
    grouping: Grouping,
    series: IntegerArray | None = None,
) -> dict[str, Any]:
    """Return the state of each of `metrics` that is not fused, by name."""
    if not (metrics := [metric for metric in metrics if not metric.is_fused]):
        return {}
    if grouping.weight is not None and not (mask := grouping.weight > 0).all():
        actual, predicted = actual[mask], predicted[mask]
        series = None if series is None else series[mask]
        codes = None if grouping.codes is None else grouping.codes[mask]
        grouping = Grouping(len(actual), grouping.weight[mask], codes, grouping.group_count)
    residuals = Residuals(actual, predicted, series=series)
    return {metric.name: metric.create_state(residuals, grouping) for metric in metrics}


@np.errstate(all="ignore")
def merge_states(left: Mapping[str, Any], right: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the states of each metric. The summary of no rows has no states."""
    if not (left and right):
        return {**left, **right}
    return {name: state.merge(right[name]) for name, state in left.items()}


@np.errstate(all="ignore")
def require_domain(
    metrics: Sequence[Metric],
    states: Mapping[str, Any],
    actual: FloatArray,
    predicted: FloatArray,
    weight: FloatArray | None,
    row_locators: Any,
    predicted_column: str | None = None,
) -> None:
    """Raise `RowError` for the first weighted row on which one of `metrics` is undefined.

    `states` summarizes these rows. Only a metric with a non-finite state is examined.
    """
    for metric in metrics:
        if not metric.domain or math.isfinite(states[metric.name].means[0]):
            continue
        residuals = Residuals(actual, predicted)
        is_valid = metric.validate_inputs(residuals)
        if is_valid is None:
            is_valid = np.isfinite(metric.compute_row_statistics(residuals)[0])
        if not (is_valid := is_valid if weight is None else is_valid | (weight == 0)).all():
            index = int(is_valid.argmin())
            origin = f" in column {quote_text(predicted_column)}" if predicted_column else ""
            raise RowError(
                int(row_locators[index]),
                f"{metric.name} is undefined for the actual value "
                f"{format_number(actual[index], 6)} "
                f"and the prediction {format_number(predicted[index], 6)}{origin}: it needs "
                f"{metric.domain}.\nCorrect the values, or choose another metric.",
            )
