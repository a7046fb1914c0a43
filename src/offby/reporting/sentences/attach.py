"""Fill the text fields of results. Each function returns a copy."""

from collections.abc import Iterable
from dataclasses import replace

from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.comparing.gates import Check, GateResult
from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.results import Comparison, Evaluation
from offby.reporting.sentences.backtests import (
    BACKTEST_FINDING_FORMATTERS,
    describe_backtest_comparison,
    format_backtest_verdict,
)
from offby.reporting.sentences.change import attach_change_text, format_period_change
from offby.reporting.sentences.comparisons import format_comparison
from offby.reporting.sentences.coverage import COVERAGE_FINDING_FORMATTERS, attach_coverage_text
from offby.reporting.sentences.faults import FAULT_FINDING_FORMATTERS
from offby.reporting.sentences.findings import FINDING_FORMATTERS
from offby.reporting.sentences.fit import FIT_FINDING_FORMATTERS
from offby.reporting.sentences.gates import format_check, format_check_advice
from offby.reporting.sentences.leads import (
    LEAD_FINDING_FORMATTERS,
    attach_lead_text,
    attach_search_text,
)
from offby.reporting.sentences.scorecard import attach_scorecard_text
from offby.reporting.sentences.verdict import format_comparison_verdict, format_unit, format_verdict

_FORMATTERS = {
    **FINDING_FORMATTERS,
    **FAULT_FINDING_FORMATTERS,
    "error_changed": format_period_change,
    **LEAD_FINDING_FORMATTERS,
    **BACKTEST_FINDING_FORMATTERS,
    **FIT_FINDING_FORMATTERS,
    **COVERAGE_FINDING_FORMATTERS,
}


def attach_evaluation_text(evaluation: Evaluation) -> Evaluation:
    """Fill every text field of `evaluation`, including those of its leads and comparisons."""
    comparisons = tuple(
        replace(
            comparison,
            text=_format_comparison(comparison, evaluation.backtest, evaluation.scores.n),
            worse_segments=tuple(
                attach_lead_text(lead, evaluation) for lead in comparison.worse_segments
            ),
        )
        for comparison in evaluation.comparisons
    )
    actual_name = evaluation.roles.actual
    verdict = format_verdict(
        actual_name, evaluation.scores, evaluation.selection, evaluation.baseline
    )
    if evaluation.roles.baselines:
        verdict = format_comparison_verdict(actual_name, comparisons)
    elif evaluation.backtest:
        verdict = format_backtest_verdict(evaluation)
    return replace(
        attach_scorecard_text(evaluation, _FORMATTERS),
        verdict=verdict,
        unit=format_unit(evaluation.clusterings),
        leads=tuple(attach_lead_text(lead, evaluation) for lead in evaluation.leads),
        search=evaluation.search and attach_search_text(evaluation.search, evaluation),
        comparisons=comparisons,
        coverage=evaluation.coverage and attach_coverage_text(evaluation.coverage),
        change=evaluation.change and attach_change_text(evaluation.change),
    )


def attach_naive_text(result: LeaderboardResult) -> list[Comparison]:
    """Return the comparisons of the best model with the naive forecasts, with their text."""
    row_count = result.ranking.best.scores.n
    return [
        replace(comparison, text=_format_comparison(comparison, result.backtest, row_count))
        for comparison in result.naive_comparisons
    ]


def _format_comparison(
    comparison: Comparison, backtest: BacktestResult | None, row_count: int
) -> str:
    if backtest is None:
        return format_comparison(comparison)
    return format_comparison(
        comparison, describe_backtest_comparison(comparison, backtest, row_count)
    )


def attach_check_text(checks: Iterable[Check]) -> tuple[Check, ...]:
    """Fill the text and the advice of each check."""
    return tuple(
        replace(check, text=format_check(check), advice=format_check_advice(check))
        for check in checks
    )


def attach_gate_text(result: GateResult) -> GateResult:
    """Fill the text of each check and of the evaluation."""
    return replace(
        result,
        checks=attach_check_text(result.checks),
        evaluation=attach_evaluation_text(result.evaluation),
    )
