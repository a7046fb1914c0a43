"""Sentences for the checks of a gate."""

import math
from collections.abc import Iterator, Sequence

from offby.diagnostics.comparing.gates import Check, GateComparison, GateResult
from offby.errors import format_option
from offby.formatting import (
    format_count,
    format_list,
    format_number,
)
from offby.reporting.metric_text import format_distinct_value, format_metric_value
from offby.reporting.sentences.comparisons import (
    describe_disagreement,
    describe_primary_metric,
    describe_unclear_change,
    format_degradation,
    format_value_pair,
)
from offby.roles import ColumnRoles


def format_gate_headline(checks: Sequence[Check]) -> str:
    """Return how many checks failed."""
    failure_count = sum(not check.passed for check in checks)
    total = format_count(len(checks), "check")
    return f"Failed {failure_count:,} of {total}." if failure_count else f"Passed {total}."


def format_check_scope(check: Check, roles: ColumnRoles) -> str:
    """Return the rows to which `check` applies."""
    return "all rows" if check.group is None else f"{format_list(roles.by)} {check.group}"


def format_check(check: Check) -> str:
    """Return the measured value, and the requirement or the comparison."""
    if (metric := check.metric) is None:
        return "every row was dropped, so nothing shows that the model works here"
    if check.comparison:
        return _format_comparison(check.comparison)
    value = format_metric_value(metric, check.value)
    if check.name == "beats_mean":
        return f"{metric.label} is {value}; to beat the mean it must be above 0"
    if check.name == "calibrated":
        return f"{metric.label} is {value}; it must not clearly differ from its level"
    factor, unit = (100, "%") if metric.unit == "fraction" else (1, "")
    limit = format_number(factor * check.limit, 12) + unit
    if not check.passed and math.isfinite(check.value):
        value = format_distinct_value(metric, check.value, abs(check.value) - abs(check.limit))
    is_upper = check.name.startswith("max")
    subject = "its size" if is_upper and metric.direction == "zero" else "it"
    return (
        f"{metric.label} is {value}; {subject} must be at {'most' if is_upper else 'least'} {limit}"
    )


def _format_comparison(comparison: GateComparison) -> str:
    first, *others = comparison.changes
    gaps = [
        format_degradation(first),
        *(f"{c.metric.label} {format_degradation(c)}" for c in others),
    ]
    return (
        f"{first.metric.label} is {format_value_pair(first)} for {comparison.against}: "
        f"{', '.join(gaps)}{' (unclear)' if comparison.verdict == 'unclear' else ''}"
    )


def format_check_advice(check: Check) -> str:
    """Return why a comparison failed, and what would settle it if it is unclear."""
    if check.passed or check.comparison is None:
        return ""
    return " ".join(filter(None, _iter_advice(check, check.comparison)))


def _iter_advice(check: Check, comparison: GateComparison) -> Iterator[str]:
    change, name = comparison.changes[0], comparison.against
    label, allowed = change.metric.label, f"{format_number(100 * comparison.max_worse, 12)}%"
    if check.group is not None:
        yield f"A group fails when it is clearly worse than {name}, and by over {allowed}."
    elif comparison.verdict == "mixed":
        yield describe_disagreement(comparison.changes)
    elif change.verdict == "worse":
        yield f"{label} is worse than that of {name} by more than luck explains."
    elif math.isnan(change.degradation):
        yield f"{label} is undefined on these rows. Choose another {format_option('metrics')}."
    elif change.exceeds_tolerance(comparison.max_worse):
        yield (
            f"The gap to {name} in {label} may be luck, but it is over the {allowed} that "
            f"{format_option('max_worse')} allows."
        )
        yield describe_unclear_change(change, comparison.rows_needed)
    else:
        yield f"The model must be clearly better than {name}."
        if change.degradation < 0:
            yield describe_unclear_change(change, comparison.rows_needed)


def describe_gate_assumptions(result: GateResult) -> str:
    """Return what the comparisons assume about the metric and about the rows, if it is notable."""
    evaluation = result.evaluation
    if not evaluation.comparisons:
        return ""
    sentences = [describe_primary_metric(evaluation.selection, evaluation.roles.actual)]
    # The report's verdicts differ from the gate's only through clusters inferred from row order.
    verdicts = {comparison.against: comparison.verdict for comparison in evaluation.comparisons}
    gated = (check.comparison for check in result.checks if check.group is None)
    if any(each and each.verdict != verdicts.get(each.against, each.verdict) for each in gated):
        sentences.append(
            "Neighbouring rows have similar errors, but a gate ignores row order. If a column says "
            f"which rows belong together, name it with {format_option('group')} or "
            f"{format_option('time')}."
        )
    return " ".join(filter(None, sentences))
