"""Sentences for a comparison with a baseline model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from offby.diagnostics.metric_selection import MetricSelection
from offby.errors import format_option
from offby.formatting import (
    format_count,
    format_list,
    format_number,
    format_percent,
)
from offby.reporting.metric_text import format_distinct_value, format_metric_value

if TYPE_CHECKING:
    from offby.diagnostics.results import Comparison
    from offby.statistics.paired import MetricChange

VERDICT_PHRASES = {
    "better": "better than",
    "worse": "worse than",
    "unclear": "unclear against",
    "mixed": "mixed against",
}


def format_comparison(comparison: Comparison, wins: str = "") -> str:
    """Return the verdict and its evidence. `wins` replaces the sentence on the rows won."""
    return " ".join(_iter_sentences(comparison, wins))


def _iter_sentences(comparison: Comparison, wins: str) -> Iterator[str]:
    name, primary = comparison.against, comparison.changes[0]
    if comparison.is_naive and not (comparison.share_won or comparison.share_lost):
        yield f"The same as {name}, in every row that has that forecast."
        return
    if is_identical(comparison):
        yield f"The same as {name}: both are off by the same amount in every row."
        return
    evidence = "; ".join(map(_format_change, comparison.changes))
    yield f"{VERDICT_PHRASES[comparison.verdict].capitalize()} {name}: {evidence}."
    yield wins or (
        f"The model is closer on {format_percent(comparison.share_won)} of rows, "
        f"and {name} on {format_percent(comparison.share_lost)}."
    )
    if comparison.verdict == "unclear" and primary.verdict == "unclear":
        yield from filter(None, [describe_unclear_change(primary, comparison.rows_needed)])
    elif comparison.verdict in ("mixed", "unclear"):
        yield describe_disagreement(comparison.changes)


def is_identical(comparison: Comparison) -> bool:
    """Return whether neither model is closer in any row, or better in any deciding metric."""
    degradations = (change.degradation for change in comparison.changes)
    return not (comparison.share_won or comparison.share_lost or any(degradations))


def _format_change(change: MetricChange) -> str:
    text = f"{change.metric.label} is {format_value_pair(change)}"
    if not (change.degradation and math.isfinite(change.interval.low)):
        return text
    difference, low, high = (
        format_difference(change, value) for value in (change.difference, *change.interval)
    )
    return f"{text}, a change of {difference} ({low} to {high})"


def format_difference(change: MetricChange, difference: float) -> str:
    """Format a signed `difference` in the unit of the metric of `change`."""
    if change.metric.unit == "fraction":
        return f"{format_number(100 * difference, 2)}%"
    return format_number(difference)


def format_value_pair(change: MetricChange) -> str:
    """Format both values, with extra digits if they differ but would look equal."""
    values = change.value, change.baseline_value
    texts = [format_metric_value(change.metric, value) for value in values]
    if change.degradation and texts[0] == texts[1]:
        texts = [format_distinct_value(change.metric, each, change.difference) for each in values]
    return " against ".join(texts)


def format_degradation(change: MetricChange) -> str:
    """Return how much worse or better the value is, as in "12% worse"."""
    degradation = change.degradation
    if math.isnan(degradation):
        return "undefined"
    if not degradation:
        return "the same"
    direction = "worse" if degradation > 0 else "better"
    if math.isinf(degradation):
        return direction
    size = abs(degradation)
    percent = f"{format_number(100 * size, 2)}%" if degradation > 0.99 else format_percent(size)
    if change.metric.direction == "zero":
        return f"{direction} by {percent} of the rival's MAE"
    suffix = " in what is left unexplained" if change.metric.unit == "explained_variance" else ""
    return f"{percent} {direction}{suffix}"


def describe_unclear_change(change: MetricChange, rows_needed: int | None) -> str:
    """Return what would give an unclear `change` a verdict, or "" if the values are equal."""
    if change.metric.is_order_statistic:
        return f"{change.metric.label} has no interval, so a verdict needs another metric."
    sentences = []
    if not change.is_testable:
        units = (
            "cutoffs"
            if change.standard_error.is_by_cutoff
            else "independent rows, groups or blocks"
        )
        sentences.append(f"A verdict takes at least 6 {units}.")
    if rows_needed:
        sentences.append(f"If the gap is real, about {format_count(rows_needed)} would settle it.")
    return " ".join(sentences)


def describe_disagreement(changes: tuple[MetricChange, ...]) -> str:
    """Return the advice for opposite `changes` in the absolute, and then the squared errors."""
    labels = format_list(change.metric.label for change in changes)
    options = format_list((format_option("metrics", each.metric.name) for each in changes), "or")
    usual, large = ("smaller", "larger") if changes[0].degradation < 0 else ("larger", "smaller")
    return (
        f"{labels} disagree: the model's usual miss is {usual}, and its big misses are {large}. "
        f"Choose with {options}."
    )


def describe_primary_metric(selection: MetricSelection, actual_name: str) -> str:
    """Return why MAE does not decide, or "" if it does or the user chose the metric."""
    if selection.majority_value is None:
        return ""
    value = format_number(selection.majority_value, 12)
    return (
        f"{selection.primary.label} alone decides: {actual_name} is {value} in over half of the "
        f"rows, so MAE would reward always predicting {value}."
    )
