"""The sentences and table rows that only the page and the notebook summary have."""

import math
from collections.abc import Sequence

from offby.diagnostics.results import Evaluation
from offby.formatting import format_number, format_percent
from offby.metrics.base import Metric
from offby.metrics.registry import MAE, MSE, RMSE
from offby.metrics.scores import Scores
from offby.models.results import FitResult
from offby.reporting.abbreviation import truncate_middle
from offby.reporting.metric_text import format_metric_value

NamedScores = list[tuple[str, Scores]]

MODEL_LABEL, MEAN_LABEL = "this model", "always guessing the mean"
_METRIC_SUBJECTS = {MAE: "The average miss", RMSE: "Counting big misses more, the miss"}
_MAX_TERM_COUNT = 6  # a longer sum does not fit in a score card


def format_headline(verdict: str, actual_name: str) -> str:
    """Return `verdict` without `actual_name`, which the page shows above it."""
    sentence = verdict.removeprefix(f"{actual_name}: ")
    return sentence[0].upper() + sentence[1:]


def explain_score(metric: Metric, evaluation: Evaluation) -> str:
    """Explain one of the default scores to a reader who does not know the metric."""
    scores, actual_name = evaluation.scores, evaluation.roles.actual
    if metric is MAE:
        return f"The average miss, in the units of {truncate_middle(actual_name, 30)}."
    if metric is MSE:
        return "The average squared miss: twice as far off counts four times."
    if metric is RMSE:
        if not scores.mae:
            return "The root of MSE, in the same units as MAE."
        ratio = format_number(scores.rmse / scores.mae)
        return f"The root of MSE. It is {ratio} × MAE; normal errors give 1.25."
    if math.isnan(scores.r2):
        return "The actual values do not vary, so there is nothing to explain."
    if evaluation.backtest:
        return "Against the mean of all rows, which even a poor forecast can beat."
    if scores.r2 <= -1:
        return f"{format_number(1 - scores.r2)} times the squared error of guessing the mean."
    direction = "more" if scores.r2 < 0 else "less"
    return f"{format_percent(abs(scores.r2))} {direction} squared error than guessing the mean."


def list_calculation_steps(metric: Metric, evaluation: Evaluation) -> list[str]:
    """Return the formula of a default score in words, then with numbers, then its value."""
    scores = evaluation.scores
    if metric in (MAE, MSE):
        steps = _list_mean_steps(metric, evaluation)
    elif metric is RMSE:
        steps = ["√MSE", f"√{format_number(scores.mse, 4)}"]
    else:
        ratio = f"{format_number(scores.mse, 4)} ÷ {format_number(evaluation.baseline.mse, 4)}"
        steps = ["1 − MSE ÷ MSE of guessing the mean", f"1 − {ratio}"]
    return [*steps, format_metric_value(metric, scores.get_value(metric))]


def _list_mean_steps(metric: Metric, evaluation: Evaluation) -> list[str]:
    summand, exponent = ("misses", "") if metric is MAE else ("squared misses", "²")
    row_count, worst = evaluation.scores.n, evaluation.worst
    mean = evaluation.scores.get_value(metric)
    if evaluation.roles.weight:
        weight = float(evaluation.plot_data.remainder.weight) + sum(row.weight for row in worst)
        formula = f"weighted sum of {summand} ÷ sum of weights"
        return [formula, f"{format_number(mean * weight, 4)} ÷ {format_number(weight, 4)}"]
    steps = [f"sum of {summand} ÷ rows", f"{format_number(mean * row_count, 4)} ÷ {row_count:,}"]
    if 1 < row_count == len(worst) <= _MAX_TERM_COUNT:
        terms = " + ".join(format_number(abs(row.error), 4) + exponent for row in worst)
        steps.insert(1, f"({terms}) ÷ {row_count}")
    return steps


def compute_sort_keys(
    evaluation: Evaluation, columns: Sequence[str]
) -> dict[str, list[float | None]]:
    """Return the sort keys of the worst rows in the id column and in `columns`."""
    names = filter(None, [evaluation.roles.id, *columns])
    return {name: evaluation.worst_cells.compute_sort_keys(name) for name in names}


def format_metric_subject(metric: Metric) -> str:
    """Return `metric` as the subject of a caption."""
    return _METRIC_SUBJECTS.get(metric, metric.label)


def describe_direction(metric: Metric, smaller: str) -> str:
    """Say which values of `metric` are better. `smaller` is how a chart shows a smaller one."""
    better = {"minimize": smaller, "maximize": "more", "zero": "nearer 0"}[metric.direction]
    return f"{metric.label}: {better} is better."


def list_model_scores(evaluation: Evaluation) -> NamedScores:
    """List the scores of the model, of each baseline model and, outside a backtest, of the mean."""
    baselines = [(item.against, item.scores) for item in evaluation.comparisons]
    mean = [] if evaluation.backtest else [(MEAN_LABEL, evaluation.baseline)]
    return [(MODEL_LABEL, evaluation.scores), *baselines, *mean]


def list_split_scores(fit: FitResult) -> NamedScores:
    """List the scores of a fit on the training rows, on the test rows and in each fold."""
    folds = [(f"fold {number}", scores) for number, scores in enumerate(fit.folds, 1)]
    return [("training", fit.train), ("held back", fit.evaluation.scores), *folds]
