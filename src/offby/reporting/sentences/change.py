"""Sentences for the change from a reference table, and for a change over time."""

from dataclasses import replace

from offby.diagnostics.reference.results import Change, Driver
from offby.errors import format_option
from offby.formatting import format_error, format_list, format_number, format_percent
from offby.metrics.base import Metric
from offby.reporting.metric_text import format_metric_value
from offby.reporting.sentences.columns import format_predicate
from offby.results import Finding

_NEARLY_ALL = 0.85
_NEGLIGIBLE_SHARE = 0.005


def attach_change_text(change: Change) -> Change:
    """Return a copy of `change` with its text, and that of its drivers."""
    drivers = tuple(
        replace(
            each,
            where=format_predicate(each.predicate),
            text=_format_driver(each, change.test.metric),
        )
        for each in change.drivers
    )
    text = " ".join(filter(None, (format_difference(change), format_decomposition(change))))
    return replace(change, text=text, drivers=drivers)


def format_signed_value(metric: Metric, value: float) -> str:
    """Format a difference in `metric`, with its sign."""
    sign = "+" if value > 0 else ""
    if metric.unit == "fraction":  # a difference is neither a share of something nor "<0.1%"
        return f"{sign}{format_number(100 * value, 2)} points"
    return sign + format_metric_value(metric, value)


def describe_unshared_columns(change: Change) -> str:
    """Name the columns on which the tables cannot be compared."""
    reasons = {
        "only in the reference": change.reference_only,
        "only in these rows": change.current_only,
        "new values throughout": change.disjoint_columns,
    }
    clauses = [f"{format_list(names)} ({reason})" for reason, names in reasons.items() if names]
    return f"Not compared: {'; '.join(clauses)}." if clauses else ""


def format_difference(change: Change) -> str:
    """Return both values, with the interval of their difference."""
    metric = change.test.metric
    before, after = (
        format_metric_value(metric, each) for each in (change.reference, change.current)
    )
    if not change.test.degradation:
        return f"{metric.label} is {after}, as on the reference."
    detail = format_signed_value(metric, change.difference)
    if change.test.is_testable:
        detail += "; " + " to ".join(
            format_metric_value(metric, bound) for bound in change.interval
        )
    verb = "went" if change.verdict == "unclear" else "rose" if change.difference > 0 else "fell"
    text = f"{metric.label} {verb} from {before} to {after} ({detail})"
    if not change.test.is_testable:
        return f"{text}, on too few independent rows to tell that from luck."
    return f"{text}, which may be luck." if change.verdict == "unclear" else f"{text}."


def format_decomposition(change: Change) -> str:
    """Return how much of the change is a different mix of rows, or "" if there is no change."""
    if change.verdict == "unclear" and not change.drivers:
        return ""
    metric, share = change.test.metric, change.mix / change.difference
    is_worse = (change.within > 0) != (metric.direction == "maximize")
    direction = "worse" if is_worse else "better"
    if abs(share) < 1 - _NEARLY_ALL:
        if not change.drivers:
            return "No shift in the mix of rows, and no single segment, was found to explain it."
        return f"The mix of rows does not explain it: the model is {direction} on like rows."
    if (
        abs(1 - share) <= 1 - _NEARLY_ALL
        or abs(change.within) <= change.test.standard_error.compute_margin()
    ):
        amount = "Nearly all" if share >= _NEARLY_ALL else format_percent(share)
        if share > 0:
            return (
                f"{amount} of it is a different mix of rows. On like rows the model is about as "
                "good as it was."
            )
    return (
        f"A different mix of rows makes {format_signed_value(metric, change.mix)}, and {direction} "
        f"predictions on like rows {format_signed_value(metric, change.within)}."
    )


def _format_driver(driver: Driver, metric: Metric) -> str:
    where = format_predicate(driver.predicate)
    before, after = format_percent(driver.reference_share), format_percent(driver.current_share)
    value = f"{metric.label} there is {format_metric_value(metric, driver.current)}"
    if driver.kind == "new_level":
        text = f"New, in {after} of rows: {where}. {value}"
    elif driver.kind == "mix":
        text = f"Rows where {where} went from {before} to {after} of all"
    elif driver.current_share > 1 - _NEGLIGIBLE_SHARE:
        text = f"{where} in every row now, against {before} before"
    elif driver.reference_share < _NEGLIGIBLE_SHARE < driver.current_share / 10:
        text = f"{where} in {after} of rows now, against {before} before. {value}"
    else:
        values = (format_metric_value(metric, each) for each in (driver.reference, driver.current))
        text = f"Where {where} ({after} of rows), {metric.label} went from {' to '.join(values)}"
    return f"{text} ({format_signed_value(metric, driver.contribution)} of the change)."


def format_period_change(finding: Finding) -> str:
    """Describe an `error_changed` finding, with the option that explains it."""
    values = finding.values
    before, after, start = values["before"], values["after"], values["start"]
    if values["score"] == "mae":
        verb = "rose" if after > before else "fell"
        change = f"MAE {verb} from {format_number(before)} to {format_number(after)}"
    else:
        change = f"Predictions went from {format_error(before)} to {format_error(after)} on average"
    return (
        f"{change} when {finding.columns[0]} reached about {start}. To see why, add "
        f"{format_option('reference_before', start)}."
    )
