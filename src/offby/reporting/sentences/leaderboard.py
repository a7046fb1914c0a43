"""Sentences for a leaderboard."""

from collections.abc import Iterator

from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.comparing.ranking import RankedModel
from offby.errors import format_option
from offby.formatting import format_count, format_list, quote_text
from offby.reporting.metric_text import format_score
from offby.reporting.sentences.backtests import describe_backtest
from offby.reporting.sentences.comparisons import (
    describe_primary_metric,
    describe_unclear_change,
    format_degradation,
)
from offby.reporting.sentences.notes import format_note
from offby.reporting.sentences.scores import describe_binning
from offby.reporting.sentences.verdict import format_unit


def format_leaderboard_headline(result: LeaderboardResult) -> str:
    """Return the best model, and the models that are tied with it."""
    best, *others = result.ranking.sort_models()
    metric = result.selection.primary
    score = f"{metric.label} {format_score(metric, best.scores)}"
    if not (tied := [model.name for model in others if model.tied_with_best]):
        return f"{result.roles.actual}: {best.name} is clearly best, with {score}."
    return (
        f"{result.roles.actual}: {best.name} ranks first, with {score}, "
        f"but is not clearly better than {format_list(tied, 'or')}."
    )


def format_gap(model: RankedModel) -> str:
    """Return how far `model` is behind the best, or "" for the best."""
    if not model.changes:
        return ""
    gap = format_degradation(model.changes[0].swap_models())
    return f"{gap} (tied)" if model.tied_with_best else gap


def describe_leaderboard(result: LeaderboardResult) -> str:
    """Return the remarks under the tables."""
    return " ".join(filter(None, _iter_remarks(result)))


def _iter_remarks(result: LeaderboardResult) -> Iterator[str]:
    roles, (best, runner_up, *_) = result.roles, result.ranking.sort_models()
    opposed = [
        model.name
        for model in result.ranking.sort_models()
        if any(change.verdict == "worse" for change in model.changes)
    ]
    if opposed:
        metric = result.selection.deciding[-1]
        yield (
            f"By {metric.label}, {best.name} is clearly worse than {format_list(opposed)}; "
            f"rank by that with {format_option('metrics', metric.name)}."
        )
    elif runner_up.changes and runner_up.tied_with_best:
        change = runner_up.changes[0]
        yield describe_unclear_change(change, change.estimate_required_rows(best.scores.n))
    yield describe_primary_metric(result.selection, roles.actual)
    weights = f", weights from {quote_text(roles.weight)}" if roles.weight else ""
    yield f"{format_count(best.scores.n)}: actual values from {quote_text(roles.actual)}{weights}."
    if best.scores.dropped:
        yield f"{format_count(best.scores.dropped)} dropped for every model."
    if result.backtest:
        yield describe_backtest(result.backtest, roles)
    if result.clusterings:
        yield f"Intervals count {format_unit(result.clusterings)} as one."
    yield describe_binning(result.grouping)
    yield from map(format_note, result.notes)
