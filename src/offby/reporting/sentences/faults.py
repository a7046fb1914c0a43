"""Sentences for named faults of a data pipeline."""

from collections.abc import Callable

from offby.formatting import format_count, format_number, format_percent, format_r2
from offby.reporting.sentences.columns import format_predicate
from offby.results import Finding


def _format_value(finding: Finding) -> str:
    return format_number(finding.values["value"], 10)


def _format_impact(finding: Finding) -> str:
    """Return the fault's rows and share of the error, and the scores of the rows without faults."""
    values = finding.values
    remainder = values["remainder"]
    subject = "them" if values["row_count"] > 1 else "it"
    subject += " and the other faulty rows" if values["has_other_faults"] else ""
    return (
        f"{format_count(values['row_count'])} ({format_percent(values['share'])} of the squared "
        f"error). Without {subject}: MAE {format_number(remainder.mae)}, "
        f"R² {format_r2(remainder.r2)}."
    )


def _format_sentinel_actual(finding: Finding) -> str:
    return (
        f"{finding.columns[0]} is {_format_value(finding)}, probably a code for no data, in "
        f"{_format_impact(finding)} Empty those cells, and pass --missing drop."
    )


def _format_capped_actual(finding: Finding) -> str:
    return (
        f"{finding.columns[0]} looks capped at a {finding.values['bound']} of "
        f"{_format_value(finding)} in {_format_impact(finding)} Recover the true values, or cap "
        "the predictions too."
    )


def _format_repeated_prediction(finding: Finding) -> str:
    return (
        f"The prediction is exactly {_format_value(finding)}, probably a fallback, in "
        f"{_format_impact(finding)} Find out why the model gave no answer there."
    )


def _format_unit_mismatch(finding: Finding) -> str:
    factor = finding.values["factor"]
    multiple = (
        f"{format_number(factor)} times" if factor > 1 else f"1/{format_number(1 / factor)} of"
    )
    return (
        f"Where {format_predicate(finding.values['predicate'])}, the actual value is about "
        f"{multiple} the prediction: probably another unit, in {_format_impact(finding)} "
        "Convert them."
    )


def _format_lagged_prediction(finding: Finding) -> str:
    values = finding.values
    timing, direction = ("late", "earlier") if values["lag"] > 0 else ("early", "later")
    alternative = ": if that is right, the model only echoes the past" if values["lag"] > 0 else ""
    return (
        f"Predictions are {format_count(abs(values['lag']), 'step')} {timing}: they are off by "
        f"{format_number(values['mae'])}, but by {format_number(values['aligned_mae'])} from the "
        f"{direction} actual value. Repeating that value would be off by "
        f"{format_number(values['naive_mae'])}. Check how predictions are matched to times"
        f"{alternative}."
    )


FAULT_FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "sentinel_actual": _format_sentinel_actual,
    "capped_actual": _format_capped_actual,
    "repeated_prediction": _format_repeated_prediction,
    "unit_mismatch": _format_unit_mismatch,
    "lagged_prediction": _format_lagged_prediction,
}
