"""The JSON record of the change from a reference."""

from offby.diagnostics.reference.results import Change, Driver
from offby.reporting.serialization.leads import serialize_condition
from offby.reporting.serialization.scorecard import JsonObject


def serialize_reference_change(change: Change | None) -> JsonObject | None:
    """Return the change from a reference, if there is one."""
    if change is None:
        return None
    return {
        "metric": change.metric,
        "reference": change.reference,
        "current": change.current,
        "difference": change.difference,
        "interval": change.interval,
        "verdict": change.verdict,
        "mix": change.mix,
        "within": change.within,
        "drivers": list(map(_serialize_driver, change.drivers)),
        "reference_only": change.reference_only,
        "current_only": change.current_only,
        "disjoint_columns": change.disjoint_columns,
        "text": change.text,
    }


def _serialize_driver(driver: Driver) -> JsonObject:
    return {
        "kind": driver.kind,
        "columns": driver.columns,
        "where": driver.where,
        "conditions": list(map(serialize_condition, driver.predicate.conditions)),
        "contribution": driver.contribution,
        "reference_share": driver.reference_share,
        "current_share": driver.current_share,
        "reference": driver.reference,
        "current": driver.current,
        "text": driver.text,
    }
