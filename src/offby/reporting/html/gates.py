"""The rows of a page's table of checks."""

import math
from typing import NamedTuple

from offby.diagnostics.comparing.gates import Check
from offby.formatting import format_distinguishable, format_number
from offby.metrics.base import Metric
from offby.reporting.metric_text import format_metric_value
from offby.reporting.sentences.comparisons import format_degradation

_RELATIONS = {"beats_mean": "above", "calibrated": "near"}


class CheckCells(NamedTuple):
    """The formatted cells of one check."""

    requirement: str
    value: str
    limit: str
    gap: str


def format_check_cells(check: Check) -> CheckCells:
    """Return what `check` requires, the measured value, the limit, and the gap between them."""
    if (metric := check.metric) is None:
        return CheckCells("has rows to score", "0", "1", "")
    is_upper = check.name.startswith("max")
    size = abs(check.value) if is_upper and metric.direction == "zero" else check.value
    gap = size - check.limit
    value, limit = (format_metric_value(metric, each) for each in (check.value, check.limit))
    if value == limit and gap:
        value, limit = (_format_precisely(metric, each, gap) for each in (check.value, check.limit))
    if comparison := check.comparison:
        relation = "not worse than" if check.name == "not_worse" else "clearly better than"
        requirement = f"{metric.label} {relation} {comparison.against}"
        return CheckCells(requirement, value, limit, format_degradation(comparison.changes[0]))
    subject = (
        f"Size of {metric.label.lower()}"
        if size != check.value and not math.isnan(size)
        else metric.label
    )
    relation = _RELATIONS.get(check.name, "at most" if is_upper else "at least")
    limit = _format_precisely(metric, check.limit, 1e-10 * check.limit)
    return CheckCells(f"{subject} {relation}", value, limit, _format_gap(metric, gap))


def _format_gap(metric: Metric, gap: float) -> str:
    if not (gap and math.isfinite(gap)):
        return ""
    factor, unit = (100, " points") if metric.unit == "fraction" else (1, "")
    return f"{format_number(factor * abs(gap), 2)}{unit} {'over' if gap > 0 else 'under'}"


def _format_precisely(metric: Metric, value: float, difference: float) -> str:
    if metric.unit == "fraction":
        return f"{format_distinguishable(100 * value, 100 * difference)}%"
    return format_distinguishable(value, difference)
