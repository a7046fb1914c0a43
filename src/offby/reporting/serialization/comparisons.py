"""The JSON records of comparisons and checks."""

from offby.diagnostics.comparing.gates import Check
from offby.diagnostics.results import Comparison
from offby.reporting.serialization.leads import serialize_lead, serialize_row
from offby.reporting.serialization.scorecard import JsonObject
from offby.statistics.paired import MetricChange


def serialize_comparison(comparison: Comparison) -> JsonObject:
    """Return a comparison with one baseline model."""
    return {
        "against": comparison.against,
        "verdict": comparison.verdict,
        "text": comparison.text,
        "scores": comparison.scores.to_dict(),
        "changes": list(map(_serialize_change, comparison.changes)),
        "mae_change": comparison.mae_change,
        "interval": comparison.interval,
        "rmse_change": comparison.rmse_change,
        "rmse_interval": comparison.rmse_interval,
        "share_won": comparison.share_won,
        "share_lost": comparison.share_lost,
        "testable": comparison.testable,
        "rows_needed": comparison.rows_needed,
        "lost": list(map(serialize_row, comparison.lost)),
        "worse_segments": list(map(serialize_lead, comparison.worse_segments)),
    }


def serialize_check(check: Check) -> JsonObject:
    """Return one check of a gate."""
    record = {
        "name": check.name,
        "metric": check.metric and check.metric.name,
        "group": check.group,
        "passed": check.passed,
        "value": check.value,
        "limit": check.limit,
        "text": check.text,
        "advice": check.advice,
        "worst": list(map(serialize_row, check.worst)),
    }
    if (comparison := check.comparison) is None:
        return record
    return record | {
        "against": comparison.against,
        "verdict": comparison.verdict,
        "changes": list(map(_serialize_change, comparison.changes)),
        "max_worse": comparison.max_worse,
        "rows_needed": comparison.rows_needed,
    }


def _serialize_change(change: MetricChange) -> JsonObject:
    return {
        "metric": change.metric.name,
        "value": change.value,
        "rival_value": change.baseline_value,
        "difference": change.difference,
        "interval": change.interval,
        "worse_by": change.degradation,
        "verdict": change.verdict,
    }
