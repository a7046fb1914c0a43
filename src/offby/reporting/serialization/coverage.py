"""The JSON form of quantile predictions and prediction intervals."""

from typing import Any

from offby.diagnostics.coverage.results import (
    BandScores,
    CoverageEvaluation,
    CoverageLead,
    CoverageRow,
)


def serialize_coverage(coverage: CoverageEvaluation | None) -> dict[str, Any]:
    """Return the keys that bands add to a report."""
    if coverage is None:
        return {}
    return {
        **_serialize_bands(coverage.overall),
        "coverage_leads": list(map(_serialize_lead, coverage.leads)),
        "coverage_groups": [_serialize_row("group", row) for row in coverage.groups],
        "coverage_horizons": [_serialize_row("horizon", row) for row in coverage.horizons],
    }


def _serialize_row(key_name: str, row: CoverageRow) -> dict[str, Any]:
    return {key_name: row.key, "n": row.row_count, **_serialize_bands(row)}


def _serialize_bands(row: CoverageRow) -> dict[str, Any]:
    return {
        "quantiles": [_serialize_scores(each) for each in row.bands if each.band.is_quantile],
        "prediction_intervals": [
            _serialize_scores(each) for each in row.bands if not each.band.is_quantile
        ],
    }


def _serialize_scores(scores: BandScores) -> dict[str, Any]:
    losses = {"pinball": scores.loss}
    if not scores.band.is_quantile:
        losses = {"mean_width": scores.mean_width, "interval_score": scores.loss}
    return {
        "level": scores.level,
        "coverage": scores.coverage,
        "interval": scores.interval,
        **losses,
        "miscalibrated": scores.is_miscalibrated,
    }


def _serialize_lead(lead: CoverageLead) -> dict[str, Any]:
    return {
        "level": lead.band.level,
        "bounds": lead.band.columns,
        "columns": lead.columns,
        "where": lead.where,
        "text": lead.text,
        "rows": lead.row_count,
        "coverage": lead.coverage,
        "interval": lead.interval,
        "other_coverage": lead.other_coverage,
    }
