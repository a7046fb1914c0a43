"""Sentences for a backtest."""

from collections.abc import Callable, Iterator, Sequence

from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.results import Comparison, Evaluation
from offby.errors import format_option
from offby.formatting import format_count, format_list, format_number, quote_text, truncate_text
from offby.reporting.metric_text import format_metric_value, format_score
from offby.reporting.sentences.comparisons import format_degradation
from offby.results import Finding
from offby.roles import ColumnRoles
from offby.statistics.clustering import MIN_BLOCK_COUNT


def format_backtest_verdict(evaluation: Evaluation) -> str:
    """Return one sentence with the primary metric, against each naive forecast."""
    metric = evaluation.selection.primary
    opening = f"{evaluation.roles.actual}: {metric.label} {format_score(metric, evaluation.scores)}"
    gaps = describe_naive_gaps(evaluation.comparisons)
    return f"{opening}, {gaps}." if gaps else f"{opening}."


def describe_naive_gaps(comparisons: Sequence[Comparison]) -> str:
    """Return a clause such as "12% worse than seasonal_naive and 3% better than naive"."""
    clauses = []
    for comparison in sorted(comparisons, key=lambda each: -each.changes[0].degradation):
        change, name = comparison.changes[0], comparison.against
        if not change.degradation:
            clauses.append(f"the same as {name}")
        else:
            is_clear = comparison.verdict == change.verdict != "unclear"
            remark = (
                "" if is_clear else " (mixed)" if comparison.verdict == "mixed" else " (unclear)"
            )
            clauses.append(f"{format_degradation(change)} than {name}{remark}")
    return format_list(clauses)


def describe_backtest_comparison(
    comparison: Comparison, result: BacktestResult, row_count: int
) -> str:
    """Return the series that the model wins, and the compared rows if they are not all."""
    sentences = []
    won, lost, total = result.wins[comparison.against]
    if total > 1:
        sentences.append(f"It wins in {won:,} of {total:,} series, and loses in {lost:,}.")
    if (count := comparison.scores.n) < row_count:
        sentences.append(f"Both are scored on the {format_count(count)} that have that forecast.")
    return " ".join(sentences)


def describe_best_forecast(result: BacktestResult, naive: Sequence[Comparison]) -> str:
    """Return how the best model compares with the naive forecasts, and the series that it wins."""
    sentences = []
    if naive:
        sentences.append(f"{result.model_name} is {describe_naive_gaps(naive)}.")
    if result.series_count > 1:
        wins = (f"{each.won:,} against {name}" for name, each in result.wins.items())
        sentences.append(
            f"Of {result.series_count:,} series, {result.model_name} wins {format_list(wins)}."
        )
    return " ".join(sentences)


def iter_worst_series(result: BacktestResult) -> Iterator[str]:
    """Yield the worst series by amount, and relative to their scale."""
    metric, table = result.relative_metric, result.worst_by_amount
    series = (
        f"{truncate_text(label)} (MAE {format_number(mae)})"
        for label, mae in table.select("series", "mae").iter_rows()
    )
    yield f"By amount: {format_list(series)}."
    if len(table := result.worst_by_scale):
        series = (
            f"{truncate_text(label)} ({metric.label} {format_metric_value(metric, value)})"
            for label, value in table.select("series", metric.name).iter_rows()
        )
        yield f"For their scale: {format_list(series)}."


def describe_backtest(result: BacktestResult, roles: ColumnRoles) -> str:
    """Return the shape of the backtest, and what it cannot show."""
    return " ".join(_iter_remarks(result, roles))


def _iter_remarks(result: BacktestResult, roles: ColumnRoles) -> Iterator[str]:
    series = f"{result.series_count:,} series"
    cutoffs = format_count(result.cutoff_count, "cutoff" if roles.cutoff else "time")
    if roles.cutoff:
        horizon = format_count(result.horizons["horizon"].to_numpy().max(), "step")
        yield f"{series}, {cutoffs}, up to {horizon} ahead."
    else:
        yield (
            f"{series}, {cutoffs}. With no {format_option('cutoff')}, the horizon is taken to be "
            "one step."
        )
    if result.cutoff_count < MIN_BLOCK_COUNT:
        yield (
            f"With {cutoffs}, the scores and wins describe these dates, but cannot show which "
            f"model is better on others."
        )
    if not result.has_history:
        yield (
            "Scaled errors are relative to each series' changes in this table; "
            f"{format_option('history')} gives MASE and the naive forecast of every row."
        )
    if result.season == 1 and "seasonal_naive" not in result.wins:
        yield f"{format_option('season')} adds the seasonal naive forecast."


def _format_off_level_series(finding: Finding) -> str:
    values = finding.values
    named = format_list(
        f"{quote_text(label)} (forecast {format_number(predicted)}, actual {format_number(actual)})"
        for label, predicted, actual in zip(
            values["labels"], values["mean_predicted"], values["mean_actual"], strict=True
        )
    )
    count = values["series_count"]
    prefix = "the worst are " if count > len(values["labels"]) else ""
    return (
        f"{count:,} series {'is' if count == 1 else 'are'} forecast at the wrong level on average: "
        f"{prefix}{named}. Check {'its' if count == 1 else 'their'} units and latest values."
    )


BACKTEST_FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "series_off_level": _format_off_level_series
}
