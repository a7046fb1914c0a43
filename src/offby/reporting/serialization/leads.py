"""The JSON records of leads, their conditions, and rows."""

import math

from offby.diagnostics.results import (
    LostRow,
    WorstRow,
)
from offby.reporting.serialization.scorecard import JsonObject
from offby.results import ScoredRow
from offby.slices.predicates import Condition, ContainsPhrase, InRange, IsIn
from offby.slices.results import Bar, Lead, Search


def serialize_lead(lead: Lead) -> JsonObject:
    """Return a lead."""
    return {
        "kind": lead.kind,
        "columns": lead.columns,
        "text": lead.text,
        "rows": lead.rows,
        "gain": lead.gain,
        "where": lead.where,
        "effect": lead.effect,
        "interval": lead.interval,
        "examples": list(map(serialize_row, lead.examples)),
        "bars": list(map(_serialize_bar, lead.bars)),
        "features": lead.features,
        "mean_error": lead.mean_error,
        "ratio": lead.ratio,
        "confirmed": lead.confirmed,
        "corruption": lead.corruption,
        "conditions": list(map(serialize_condition, lead.conditions)),
        "unused_columns": lead.unused_columns,
    }


def _serialize_bar(bar: Bar) -> JsonObject:
    return {
        "label": bar.label,
        "rows": bar.rows,
        "bias": bar.bias,
        "mae": bar.mae,
        "marked": bar.marked,
    }


def serialize_condition(condition: Condition) -> JsonObject:
    """Return a condition's column, component, operator and operands. Dates are ISO text."""
    view = condition.view
    operands: JsonObject = {"operator": "is_missing"}
    if isinstance(condition, IsIn):
        operands = {"operator": "is_in", "values": condition.labels}
    elif isinstance(condition, ContainsPhrase):
        operands = {"operator": "contains", "value": condition.phrase}
    elif isinstance(condition, InRange):
        low, high = (
            None if math.isinf(bound) else view.format_value(bound) if view.is_time else bound
            for bound in (condition.low, condition.high)
        )
        operands = {"operator": "in_range", "low": low, "high": high}
        if condition.is_point:
            operands = {"operator": "equals", "value": low}
    return {"column": view.column, "component": view.component, **operands}


def serialize_search(search: Search) -> JsonObject:
    """Return what the lead search covered."""
    return {
        "columns": search.columns,
        "left_out": search.left_out,
        "tested": search.tested,
        "predictable": search.predictable,
        "covered": search.covered,
        "detectable": search.detectable,
        "text": search.text,
    }


def serialize_row(row: ScoredRow) -> JsonObject:
    """Return a row with the fields of its subclass."""
    common = {"id": row.id, "actual": row.actual, "predicted": row.predicted, "error": row.error}
    if isinstance(row, WorstRow):
        return common | {
            "weight": row.weight,
            "share_absolute": row.share_absolute,
            "share_squared": row.share_squared,
            "scores_without": row.scores_without.to_dict(),
            "columns": row.columns,
        }
    if isinstance(row, LostRow):
        return common | {"rival_predicted": row.rival_predicted, "extra_miss": row.extra_miss}
    return common
