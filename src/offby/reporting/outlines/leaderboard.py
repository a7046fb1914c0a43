"""The outline of `offby compare`."""

from collections.abc import Iterator

from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.formatting import format_list
from offby.metrics.registry import BIAS, R2
from offby.reporting.abbreviation import abbreviate_names
from offby.reporting.document import Block, Heading, Paragraph, TextTable
from offby.reporting.metric_text import format_metric_interval, format_score
from offby.reporting.outlines.backtests import outline_backtest
from offby.reporting.outlines.breakdowns import (
    abbreviate_model_names,
    format_winner,
    list_period_labels,
    select_listed_groups,
)
from offby.reporting.sentences.backtests import describe_best_forecast
from offby.reporting.sentences.comparisons import format_degradation
from offby.reporting.sentences.leaderboard import (
    describe_leaderboard,
    format_gap,
    format_leaderboard_headline,
)

MAX_MODEL_COLUMNS = 5


def outline_leaderboard(result: LeaderboardResult) -> list[Block]:
    """Return the ranking, then one table with the winner of each group and period."""
    return [
        Paragraph(format_leaderboard_headline(result), bold=True),
        build_leaderboard_table(result),
        *outline_best_forecast(result),
        *outline_winners(result),
        Paragraph(describe_leaderboard(result)),
    ]


def build_leaderboard_table(result: LeaderboardResult) -> TextTable:
    """Tabulate the models, best first, and then the naive forecasts that cover every row."""
    models = result.ranking.sort_models()
    selection, primary = result.selection, result.selection.primary
    metrics = [each for each in dict.fromkeys((*selection.compared, R2, BIAS)) if each != primary]
    rows = [
        [
            str(model.rank),
            name,
            format_score(primary, model.scores),
            format_metric_interval(primary, model.intervals[primary.name]),
            *(format_score(metric, model.scores) for metric in metrics),
            format_gap(model),
        ]
        for model, name in zip(models, abbreviate_names([m.name for m in models]), strict=True)
    ]
    rows += [
        [
            "",
            comparison.against,
            format_score(primary, comparison.scores),
            "",
            *(format_score(metric, comparison.scores) for metric in metrics),
            format_degradation(comparison.changes[0].swap_models()),
        ]
        for comparison in result.naive_comparisons
        if comparison.scores.n == result.ranking.best.scores.n
    ]
    header = ["", "", primary.label, "95% interval", *(metric.label for metric in metrics)]
    return TextTable([*header, "against the best"], rows, "><>>" + ">" * len(metrics) + "<")


def outline_best_forecast(result: LeaderboardResult) -> Iterator[Block]:
    """Yield the results of the best model in a backtest, and the tables of the best models."""
    if backtest := result.backtest:
        if text := describe_best_forecast(backtest, result.naive_comparisons):
            yield Paragraph(text)
        models = [model.name for model in result.ranking.sort_models()][:MAX_MODEL_COLUMNS]
        yield from outline_backtest(backtest, result.selection.primary, models)


def outline_winners(result: LeaderboardResult) -> Iterator[Block]:
    """Yield one table with the best models' scores in each group and period, if there are any."""
    titles, rankings = [], []
    if result.grouping:
        breakdown = result.grouping.breakdown
        indices, limitation = select_listed_groups(breakdown)
        titles.append(format_list(result.roles.by) + limitation)
        rankings += [(breakdown.labels[index], breakdown.rank_models(index)) for index in indices]
    if periods := result.periods:
        titles.append(str(result.roles.time))
        labels = list_period_labels(periods)
        rankings += [(label, periods.rank_models(index)) for index, label in enumerate(labels)]
    if not rankings:
        return
    primary, models = result.selection.primary, result.ranking.models
    shown = sorted(range(len(models)), key=lambda index: models[index].rank)[:MAX_MODEL_COLUMNS]
    labels = abbreviate_names([label for label, _ in rankings])
    rows = [
        [
            label,
            f"{ranking.best.scores.n:,}",
            *(format_score(primary, ranking.models[index].scores) for index in shown),
            format_winner(ranking),
        ]
        for label, (_, ranking) in zip(labels, rankings, strict=True)
    ]
    headings = abbreviate_model_names(result.ranking)
    names = [headings[models[index].name] for index in shown]
    yield Heading(f"{primary.label} by {', and by '.join(titles)}")
    yield TextTable(["", "rows", *names, "best"], rows, "<>" + ">" * len(shown) + "<")
