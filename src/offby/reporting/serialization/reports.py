"""The top-level JSON object of each command."""

from offby.diagnostics.comparing.gates import GateResult
from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.coverage.gates import CoverageGateResult
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.diagnostics.results import (
    ErrorDistribution,
    Evaluation,
    Period,
)
from offby.models.results import FitResult, Refit
from offby.reporting.sentences.attach import attach_naive_text
from offby.reporting.sentences.leaderboard import format_leaderboard_headline
from offby.reporting.sentences.notes import format_note
from offby.reporting.serialization.backtests import serialize_backtest
from offby.reporting.serialization.change import serialize_reference_change
from offby.reporting.serialization.comparisons import serialize_check, serialize_comparison
from offby.reporting.serialization.coverage import serialize_coverage
from offby.reporting.serialization.leads import serialize_lead, serialize_row, serialize_search
from offby.reporting.serialization.rankings import (
    serialize_breakdown,
    serialize_ranking,
    serialize_winners,
)
from offby.reporting.serialization.scorecard import (
    JsonObject,
    convert_object,
    serialize_finding,
    serialize_metrics,
    serialize_roles,
)

SCHEMA_VERSION = 1


def serialize_evaluation(evaluation: Evaluation) -> JsonObject:
    """Return the output of `offby evaluate --json`."""
    return convert_object(
        {
            "schema": SCHEMA_VERSION,
            "columns": serialize_roles(evaluation.roles),
            "verdict": evaluation.verdict,
            "scores": evaluation.scores.to_dict(),
            **serialize_metrics(evaluation),
            "intervals": evaluation.intervals,
            "unit": evaluation.unit,
            "rests_on": evaluation.rests_on,
            "baseline": evaluation.baseline.to_dict(),
            "mean": evaluation.mean,
            "misses": _serialize_error_distribution(evaluation.misses),
            "worst": list(map(serialize_row, evaluation.worst)),
            "scores_without_worst": evaluation.scores_without_worst.to_dict(),
            "findings": list(map(serialize_finding, evaluation.findings)),
            "leads": list(map(serialize_lead, evaluation.leads)),
            "search": evaluation.search and serialize_search(evaluation.search),
            "comparisons": list(map(serialize_comparison, evaluation.comparisons)),
            "change": serialize_reference_change(evaluation.change),
            "groups": _serialize_ranked_groups(evaluation),
            "periods": _serialize_periods(evaluation),
            **serialize_backtest(evaluation.backtest, evaluation.selection),
            **serialize_coverage(evaluation.coverage),
            "calibration": evaluation.calibration.to_dicts(),
            "notes": list(map(format_note, evaluation.notes)),
        }
    )


def serialize_gates(result: GateResult) -> JsonObject:
    """Return the output of `offby check --json`."""
    evaluation = result.evaluation
    return convert_object(
        {
            "schema": SCHEMA_VERSION,
            "columns": serialize_roles(evaluation.roles),
            "passed": result.passed,
            "checks": list(map(serialize_check, result.checks)),
            **serialize_coverage(evaluation.coverage),
            "change": serialize_reference_change(evaluation.change),
            "scores": evaluation.scores.to_dict(),
            **serialize_metrics(evaluation),
            "notes": list(map(format_note, evaluation.notes)),
        }
    )


def serialize_coverage_report(coverage: CoverageEvaluation) -> JsonObject:
    """Return the output of `offby evaluate --json` without a point prediction."""
    return convert_object(
        {
            "schema": SCHEMA_VERSION,
            "columns": serialize_roles(coverage.roles),
            "verdict": coverage.verdict,
            "n": coverage.overall.row_count,
            "dropped": coverage.dropped_count,
            **serialize_coverage(coverage),
            "findings": list(map(serialize_finding, coverage.findings)),
            "notes": list(map(format_note, coverage.notes)),
        }
    )


def serialize_coverage_gates(result: CoverageGateResult) -> JsonObject:
    """Return the output of `offby check --json` without a point prediction."""
    checks = {"passed": result.passed, "checks": list(map(serialize_check, result.checks))}
    return serialize_coverage_report(result.coverage) | convert_object(checks)


def serialize_leaderboard(result: LeaderboardResult) -> JsonObject:
    """Return the output of `offby compare --json`."""
    values = {
        "schema": SCHEMA_VERSION,
        "columns": serialize_roles(result.roles),
        "verdict": format_leaderboard_headline(result),
        "primary_metric": result.selection.primary.name,
        "ranking": serialize_ranking(result.ranking),
        "groups": serialize_winners(result.grouping.breakdown if result.grouping else None),
        "periods": serialize_winners(result.periods),
        "comparisons": list(map(serialize_comparison, attach_naive_text(result))),
        **serialize_backtest(result.backtest, result.selection),
        "notes": list(map(format_note, result.notes)),
    }
    return convert_object(values)


def serialize_fit(result: FitResult) -> JsonObject:
    """Return the output of `offby fit --json`."""
    return convert_object(
        {
            "schema": SCHEMA_VERSION,
            "equation": result.equation,
            "intercept": result.intercept,
            "coefficients": result.coefficients,
            "treatments": result.treatments,
            "validation": result.validation,
            "train": result.train.to_dict(),
            "folds": [scores.to_dict() for scores in result.folds],
            "skill": result.skill,
            "refits": list(map(_serialize_refit, result.refits)),
            "report": serialize_evaluation(result.evaluation),
        }
    )


def _serialize_ranked_groups(evaluation: Evaluation) -> list[JsonObject] | None:
    grouping = evaluation.grouping
    return serialize_breakdown(grouping.breakdown, grouping.table) if grouping else None


def _serialize_periods(evaluation: Evaluation) -> list[JsonObject]:
    breakdown, rows = evaluation.period_breakdown, list(map(_serialize_period, evaluation.periods))
    return serialize_breakdown(breakdown, rows) if breakdown else []


def _serialize_error_distribution(errors: ErrorDistribution) -> JsonObject:
    return {
        "median": errors.median,
        "p90": errors.p90,
        "estimated": errors.estimated,
        "mape": errors.mape,
        "wape": errors.wape,
    }


def _serialize_period(period: Period) -> JsonObject:
    return {
        "start": period.start,
        "end": period.end,
        "scores": period.scores.to_dict(),
        "rival_mae": period.rival_mae,
    }


def _serialize_refit(refit: Refit) -> JsonObject:
    return {
        "added": refit.added,
        "before": refit.before.to_dict(),
        "after": refit.after.to_dict(),
        "text": refit.text,
        "command": refit.command,
    }
