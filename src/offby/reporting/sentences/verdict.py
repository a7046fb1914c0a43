"""The headline of a report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from offby.diagnostics.mean_baseline import is_worse_than_mean
from offby.diagnostics.metric_selection import MetricSelection
from offby.formatting import format_list, format_number, format_percent
from offby.metrics.scores import Scores
from offby.reporting.metric_text import format_metric_value, format_score
from offby.reporting.sentences.comparisons import (
    VERDICT_PHRASES,
    format_degradation,
    format_value_pair,
    is_identical,
)

if TYPE_CHECKING:
    from offby.diagnostics.results import Comparison
    from offby.statistics.clustering import ClusterAssignment

_NEGLIGIBLE_R2 = 0.005
_VERDICTS_BY_URGENCY = ("worse", "mixed", "unclear", "better")


def format_verdict(
    actual_name: str,
    scores: Scores,
    selection: MetricSelection,
    mean_baseline: Scores | None = None,
) -> str:
    """Return one sentence with the named primary metric or the MAE, against the mean."""
    if selection.named:
        metric = selection.primary
        opening = f"{actual_name}: {metric.label} is {format_score(metric, scores)}"
        if mean_baseline is None or math.isnan(mean_baseline.get_value(metric)):
            return f"{opening}."
        baseline = format_score(metric, mean_baseline)
        return f"{opening}, against {baseline} for always guessing the mean."
    opening = f"{actual_name}: off by {format_number(scores.mae)} on average"
    if math.isnan(scores.r2):
        return f"{opening}."
    if is_worse_than_mean(scores):
        return f"{opening}, and worse than always guessing the mean."
    if scores.r2 < _NEGLIGIBLE_R2:
        return f"{opening}, and hardly better than always guessing the mean."
    reduction = format_percent(scores.r2)
    return f"{opening}, with {reduction} less squared error than always guessing the mean."


def format_comparison_verdict(actual_name: str, comparisons: Sequence[Comparison]) -> str:
    """Return one sentence on the comparison that is least favorable to the model."""
    comparison = min(
        comparisons,
        key=lambda each: (_VERDICTS_BY_URGENCY.index(each.verdict), -each.changes[0].degradation),
    )
    opening = f"{actual_name}: {VERDICT_PHRASES[comparison.verdict]} {comparison.against}"
    changes = comparison.changes
    if is_identical(comparison):
        metric = changes[0].metric
        score = f"{metric.label} {format_metric_value(metric, changes[0].value)}"
        return f"{actual_name}: the same as {comparison.against}, with {score}."
    if comparison.verdict == "mixed" or (comparison.verdict == "unclear" != changes[0].verdict):
        gaps = (f"{change.metric.label} {format_degradation(change)}" for change in changes)
        return f"{opening}, with {format_list(gaps, 'but')}."
    change = next((each for each in changes if each.verdict == comparison.verdict), changes[0])
    return (
        f"{opening}, with {change.metric.label} {format_value_pair(change)} "
        f"({format_degradation(change)})."
    )


def format_unit(clusterings: Sequence[ClusterAssignment]) -> str:
    """Return what the intervals count as one observation."""
    names = [
        f"{'groups' if item.kind == 'group' else 'blocks'} of {item.column or 'neighbouring rows'}"
        for item in clusterings
    ]
    return format_list(names) or "rows"
