"""Charts of overall scores: by model, and on training and test rows."""

from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.results import Evaluation
from offby.formatting import format_list
from offby.metrics.base import Metric
from offby.metrics.registry import MSE, R2, RMSE
from offby.metrics.scores import Scores
from offby.reporting.abbreviation import truncate_middle
from offby.reporting.html.charts.bars import BarSpec, build_horizontal_bar_chart
from offby.reporting.html.charts.primitives import Chart
from offby.reporting.html.content import (
    MEAN_LABEL,
    MODEL_LABEL,
    describe_direction,
    format_metric_subject,
)
from offby.reporting.metric_text import format_metric_value

_INTERVAL_NOTE = " The thin line is the 95% interval."


def build_models_chart(evaluation: Evaluation, metric: Metric) -> Chart:
    """Chart `metric` for the model, each baseline model and the mean."""
    is_unreliable = evaluation.rests_on and metric in (MSE, RMSE, R2)
    interval = None if is_unreliable else evaluation.intervals.get(metric.name)
    model = BarSpec.from_scores(MODEL_LABEL, metric, evaluation.scores, "error", interval)
    bars, references = [model], []
    for comparison in evaluation.comparisons:
        name, is_partial = comparison.against, comparison.scores.n < evaluation.scores.n
        bar = BarSpec.from_scores(
            name, metric, comparison.scores, "predicted", is_counted=is_partial
        )
        change = next((each for each in comparison.changes if each.metric == metric), None)
        if not is_partial:
            bars.append(bar)
            references.append(f"{bar.text} for {truncate_middle(name)}")
        elif change:  # a naive forecast that lacks some rows is comparable only on the others
            text = format_metric_value(metric, change.value)
            bars += [bar, BarSpec(f"{MODEL_LABEL}, on those rows", change.value, text, "error")]
    # Series differ in level, so their pooled mean is a baseline that any forecast beats.
    if not evaluation.backtest:
        bars.append(BarSpec.from_scores(MEAN_LABEL, metric, evaluation.baseline, "baseline"))
        references.append(f"{bars[-1].text} for guessing the mean")
    clause = f", against {format_list(references, max_items=3)}" if references else ""
    note = describe_direction(metric, "shorter") + _INTERVAL_NOTE * model.has_interval
    return build_horizontal_bar_chart(
        f"{format_metric_subject(metric)} is {model.text}{clause}.", note, bars
    )


def build_ranking_chart(result: LeaderboardResult) -> Chart:
    """Chart the primary metric of each model, best first."""
    metric = result.selection.primary
    bars = [
        BarSpec.from_scores(
            model.name,
            metric,
            model.scores,
            "actual" if model.tied_with_best else "baseline",
            model.intervals[metric.name],
        )
        for model in result.ranking.sort_models()
    ]
    caption = (
        f"{format_metric_subject(metric)} "
        f"runs from {bars[0].text} for the best model to {bars[-1].text}."
    )
    note = f"{describe_direction(metric, 'shorter')} Grey is clearly behind the best."
    if bars[0].has_interval:
        note += _INTERVAL_NOTE
        note += " Models are compared row by row, so a gap can be clear where intervals overlap."
    return build_horizontal_bar_chart(caption, note, bars)


def build_training_chart(train_scores: Scores, test_scores: Scores) -> Chart:
    """Chart the RMSE on the training rows and on the test rows."""
    train = BarSpec.from_scores("on training rows", RMSE, train_scores, "training")
    test = BarSpec.from_scores("on held-back rows", RMSE, test_scores, "held-back")
    caption = (
        f"RMSE is {train.text} on the rows that the rule was fitted to, and {test.text} on rows "
        "that it had not seen."
    )
    note = "Only held-back rows say how the rule will do on new ones."
    return build_horizontal_bar_chart(caption, note, [train, test])
