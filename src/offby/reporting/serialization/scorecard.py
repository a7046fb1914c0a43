"""The JSON of a scorecard, whose parts the other results share."""

import math
from collections.abc import Mapping
from typing import Any

from offby.diagnostics.scorecard import Scorecard
from offby.reporting.sentences.notes import format_note
from offby.results import Finding
from offby.roles import ColumnRoles

_FINDING_VALUE_KEYS = (
    "value",
    "factor",
    "lag",
    "row_count",
    "share",
    "aligned_mae",
    "naive_mae",
    "score",
    "start",
    "before",
    "after",
)

JsonObject = dict[str, Any]


def convert_to_json(value: Any) -> Any:
    """Convert nested containers to strict JSON values.

    Tuples become lists, non-finite numbers become None, and other scalars, such as dates, text.
    """
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return convert_object(value)
    if isinstance(value, list | tuple):
        return list(map(convert_to_json, value))
    return str(value)


def convert_object(values: Mapping[str, Any]) -> JsonObject:
    """Apply `convert_to_json` to each of `values`."""
    return {key: convert_to_json(value) for key, value in values.items()}


def serialize_scorecard(scorecard: Scorecard) -> JsonObject:
    """Return the output of `offby score --json`."""
    return convert_object(
        {
            **scorecard.scores.to_dict(),
            **serialize_metrics(scorecard),
            "columns": serialize_roles(scorecard.roles),
            "findings": list(map(serialize_finding, scorecard.findings)),
            "groups": _serialize_groups(scorecard),
            "notes": list(map(format_note, scorecard.notes)),
        }
    )


def serialize_roles(roles: ColumnRoles) -> JsonObject:
    """Return the value of the key "columns"."""
    return {
        "actual": roles.actual,
        "predicted": roles.predicted,
        "weight": roles.weight,
        "rivals": roles.baselines,
        "id": roles.id_columns if len(roles.id_columns) > 1 else roles.id,
        "by": roles.by,
        "group": roles.group,
        "time": roles.time,
        "series": roles.series,
        "cutoff": roles.cutoff,
    }


def _serialize_groups(scorecard: Scorecard) -> list[JsonObject] | None:
    return None if scorecard.groups is None else scorecard.groups.to_dicts()


def serialize_metrics(scorecard: Scorecard) -> JsonObject:
    """Return the selected metrics and the name of the primary one."""
    selection = scorecard.selection
    values = {metric.name: scorecard.scores.get_value(metric) for metric in selection.listed}
    return {"metrics": values, "primary_metric": selection.primary.name}


def serialize_finding(finding: Finding) -> JsonObject:
    """Return one element of the key "findings"."""
    values = {key: finding.values[key] for key in _FINDING_VALUE_KEYS if key in finding.values}
    if "remainder" in finding.values:
        values["remainder"] = finding.values["remainder"].to_dict()
    return {
        "code": finding.code,
        "text": finding.text,
        "severity": finding.severity,
        "columns": finding.columns,
        "values": values,
    }
