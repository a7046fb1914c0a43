"""Sentences and table cells about scores, shared by the text report and the page."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from offby.diagnostics.scorecard import Scorecard
from offby.formatting import (
    format_count,
    format_list,
    format_number,
    format_percent,
    quote_text,
)
from offby.metrics.base import Metric
from offby.metrics.registry import BIAS, MAE, MASE, MSE, R2, RMSE, SCALED_MAE
from offby.metrics.scores import Scores
from offby.reporting.metric_text import format_metric_interval, format_score, is_bias_zero
from offby.results import Interval

if TYPE_CHECKING:
    from offby.diagnostics.breakdowns.grouping import Grouping
    from offby.diagnostics.results import Evaluation

_DESCRIPTIONS = {
    MASE: "MAE ÷ naive's MAE in the history",
    SCALED_MAE: "MAE ÷ each series' average change",
    MAE: "average miss",
    MSE: "average squared miss",
    RMSE: "root of MSE: big misses count more",
    R2: "0 is the mean, 1 is perfect",
    BIAS: "average of actual - predicted",
}


def describe_scored_rows(scorecard: Scorecard) -> str:
    """Return the row count and the columns that were scored."""
    roles, scores = scorecard.roles, scorecard.scores
    predicted = f"from {quote_text(roles.predicted)}" if roles.predicted else "while held back"
    text = (
        f"{format_count(scores.n)}: actual values from {quote_text(roles.actual)}, "
        f"predicted {predicted}"
    )
    text += f", weights from {quote_text(roles.weight)}." if roles.weight else "."
    return f"{text} {format_count(scores.dropped)} dropped." if scores.dropped else text


def format_score_interval(evaluation: Evaluation, metric: Metric) -> str:
    """Return the confidence interval of `metric`, or the reason why it is unreliable."""
    is_defined = not math.isnan(evaluation.scores.get_value(metric))
    if evaluation.rests_on and metric in (MSE, RMSE, R2) and is_defined:
        return f"rests on {format_count(evaluation.rests_on)}"
    if metric.is_order_statistic:
        return "none"
    return format_metric_interval(metric, evaluation.intervals[metric.name])


def describe_score(metric: Metric, scores: Scores, interval: Interval | None = None) -> str:
    """Return a short interpretation of the value of `metric` in `scores`."""
    if metric is RMSE and scores.mae:
        return f"{format_number(scores.rmse / scores.mae)} × MAE (normal errors: 1.25)"
    if metric is BIAS and interval and interval.low < 0 < interval.high:
        return "no clear bias"
    if metric is BIAS and not is_bias_zero(scores):
        return f"too {'high' if scores.bias < 0 else 'low'} on average"
    return _DESCRIPTIONS.get(metric, "higher is better" if metric.direction == "maximize" else "")


def describe_binning(grouping: Grouping | None) -> str:
    """Return which `by` columns were split into ranges, or "" if none was."""
    if not (grouping and grouping.binned_columns):
        return ""
    names = format_list(map(quote_text, grouping.binned_columns))
    return (
        f"There are too many values of {names} to list, so rows are grouped in ranges of about a "
        "tenth each, which include their lower end."
    )


def describe_error_distribution(evaluation: Evaluation) -> str:
    """Return the median, 90th percentile and maximum absolute error, with MAPE and WAPE."""
    errors = evaluation.misses
    prefix, suffix = ("about ", " (estimated from a sample)") if errors.estimated else ("", "")
    sentences = [
        f"Median miss {prefix}{format_number(errors.median)}, "
        f"90th percentile {prefix}{format_number(errors.p90)}{suffix}, "
        f"largest {format_number(evaluation.scores.max_error)}.",
        f"MAPE is undefined, as {evaluation.roles.actual} is 0 in some rows."
        if math.isnan(errors.mape)
        else f"MAPE {format_percent(errors.mape)}.",
    ]
    if not math.isnan(errors.wape):
        sentences.append(f"WAPE {format_percent(errors.wape)}.")
    return " ".join(sentences)


def summarize_scores(scores: Scores) -> str:
    """Return MAE, RMSE and R² on one line."""
    return ", ".join(f"{metric.label} {format_score(metric, scores)}" for metric in (MAE, RMSE, R2))
