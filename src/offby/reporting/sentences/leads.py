"""Sentences for leads, and for the search that produced them."""

from collections.abc import Callable
from dataclasses import replace

from offby.diagnostics.results import Evaluation
from offby.formatting import (
    format_count,
    format_error,
    format_list,
    format_number,
    format_percent,
    quote_text,
)
from offby.reporting.sentences.columns import (
    format_condition,
    format_predicate,
    format_range,
    format_view_name,
)
from offby.results import Finding, Interval
from offby.slices.distinctive_values import DistinctiveValue
from offby.slices.predicates import InRange, IsIn
from offby.slices.results import Bar, Corruption, ExclusionReason, Lead, Search, SliceEffect

_PATTERN_PHRASES = {"trend": "a trend in ", "curve": "a curve in ", "drift": "a drift over "}
_EXCLUSION_PHRASES: dict[ExclusionReason, str] = {
    "identifier": "an id",
    "ambiguous_date": "day and month cannot be told apart; pass --dates",
    "derived": "restates the error or the prediction",
    "leak": "a likely leak",
    "prediction": "another prediction",
}
_CORRUPTION_SENTENCES: dict[Corruption, str] = {
    "placeholder": "That value may stand in for a missing one.",
    "decoupled": "There, predictions hardly follow the actual values, as when an input is wrong.",
    "isolated": "Nearby values have no such misses, so check the data of those rows.",
}
_JOIN_ADVICE = "Add what you know of the worst rows with --join."
# The other rows' mean error is quoted if it is this large, relative to the slice's difference.
_MIN_OTHER_ERROR = 0.25
# Below this, fractions are told of the regular rows: of all rows they would round to nothing.
_MIN_REGULAR_SHARE = 0.5
_MAX_SCATTER_RATIO = 1000  # beyond this, the other rows have next to no error


def attach_lead_text(lead: Lead, evaluation: Evaluation) -> Lead:
    """Return a copy of `lead` with `where`, `text` and the label of each bar."""
    if lead.corruption:
        text = _format_corruption(lead, lead.corruption, evaluation.search)
    elif lead.kind == "scatter":
        text = _format_scatter(lead)
    elif lead.kind == "worse":
        text = _format_worse(lead)
    else:
        is_first = lead.gain >= max(each.gain for each in evaluation.leads)
        text = _format_shift(lead, evaluation.search, is_first=is_first)
    if not lead.confirmed:
        text += " Too few independent rows to confirm it."
    return replace(
        lead,
        where=format_predicate(lead.slices[0].predicate),
        text=text + _format_model_use(lead),
        bars=tuple(replace(bar, label=_format_bar_label(bar, lead)) for bar in lead.bars),
    )


def attach_search_text(search: Search, evaluation: Evaluation) -> Search:
    """Return a copy of `search` with `left_out`, `text` and `details`."""
    left_out = {name: _EXCLUSION_PHRASES[reason] for name, reason in search.exclusions.items()}
    details = [f"Searched {format_list(search.columns)}."] if search.tested else []
    if left_out:
        details.append(f"Left out: {format_list(f'{n} ({why})' for n, why in left_out.items())}.")
    if search.lead_count:
        details.append("A lead goes with the error, and need not be its cause.")
    return replace(
        search, left_out=left_out, text=_format_search(search), details=" ".join(details)
    )


def _format_search(search: Search) -> str:
    columns = format_count(len(search.columns), "column")
    if not search.columns:
        return f"The table has no other column to search for a cause. {_JOIN_ADVICE}"
    if not search.tested:
        return f"There are too few rows to test {columns} for a cause. {_JOIN_ADVICE}"
    predictable = _format_share(search.predictable, search)
    if search.covered:
        covered = format_percent(search.covered / _get_share_basis(search))
        covered = "all of it" if search.covered >= 0.995 * search.predictable else covered
        return f"In all, {predictable} is predictable from {columns}; the leads cover {covered}."
    opening = "No shift in the error held up" if search.lead_count else "No lead"
    if search.predictable:
        return f"{opening}, though {predictable} is predictable from {columns} together."
    detectable = format_percent(search.detectable / _get_share_basis(search))
    return (
        f"{opening}: none of the error is predictable from {columns}. A cause of under "
        f"{detectable} of it could be missed."
    )


def _get_share_basis(search: Search | None) -> float:
    is_dominated = search and 0 < search.regular_share < _MIN_REGULAR_SHARE
    return search.regular_share if search and is_dominated else 1.0


def _format_share(share: float, search: Search | None) -> str:
    basis = _get_share_basis(search)
    scope = "" if basis == 1 else " outside the extreme rows"
    return f"{format_percent(min(share / basis, 1.0))} of the squared error{scope}"


def _format_opening(effect: SliceEffect) -> str:
    return f"Where {format_predicate(effect.predicate)} ({format_count(effect.row_count)})"


def _format_interval(interval: Interval, estimate: float) -> str:
    """Format `interval` as magnitudes in the direction of `estimate`."""
    low, high = sorted(bound if estimate > 0 else -bound for bound in interval)
    return f"({format_number(low)} to {format_number(high)})"


def _format_mean_error(error: float, effect: SliceEffect) -> str:
    is_negligible = abs(error) <= 1e-9 * abs(effect.value)
    return "right on average" if is_negligible else format_error(error)


def _format_ratio(effect: SliceEffect) -> str:
    if effect.ratio >= 2:
        return f"{format_number(effect.ratio)} times the predictions"
    direction = "above" if effect.ratio > 1 else "below"
    return f"{format_percent(abs(effect.ratio - 1))} {direction} the predictions"


def _format_main_slice(lead: Lead) -> str:
    main = lead.slices[0]
    error = _format_mean_error(main.mean_error, main)
    if main.regular_mean_error is not None:
        regular_error = format_error(main.regular_mean_error)
        return f"predictions are {error}, or {regular_error} without the extreme rows"
    text = f"predictions are {error}"
    if main.is_proportional:
        text = f"actual values are {_format_ratio(main)} ({error})"
    elif lead.confirmed:
        text += f" {_format_interval(main.mean_interval, main.mean_error)}"
    other = main.other_mean_error
    if len(lead.slices) == 1 and abs(other) > _MIN_OTHER_ERROR * abs(main.mean_error - other):
        text += f", against {format_error(other)} elsewhere"
    return text


def _format_second_slice(effect: SliceEffect) -> str:
    """Describe more rows of the main slice's column, without repeating its name."""
    [condition] = effect.predicate.conditions
    subject, clause = f"{format_view_name(condition.view)} is ", format_condition(condition)
    if isinstance(condition, InRange | IsIn):
        clause = f"it is {clause.removeprefix(subject)}"
    return f"; where {clause}, {_format_mean_error(effect.mean_error, effect)}"


def _format_shift(lead: Lead, search: Search | None, *, is_first: bool) -> str:
    main, *others = lead.slices
    text = f"{_format_opening(main)}, {_format_main_slice(lead)}"
    text += "".join(
        _format_second_slice(each) for each in others if each.regular_mean_error is None
    )
    subject = "that"
    if lead.exceeds_slices:
        subject = f"all effects of {format_list(lead.columns)}"
    elif lead.is_pattern:
        subject = _PATTERN_PHRASES.get(lead.kind, "") + format_view_name(lead.conditions[0].view)
    share = _format_share(lead.gain, search)
    if not is_first:
        share = f"a further {format_percent(min(lead.gain / _get_share_basis(search), 1.0))}"
    if lead.confirmed:
        return f"{text}. Correcting for {subject} would remove {share}."
    return f"{text}. In these rows, {subject} accounts for {share}."


def _format_scatter_ratio(lead: Lead) -> str:
    if lead.scatter_ratio >= _MAX_SCATTER_RATIO:
        return "misses are far larger than elsewhere"
    return f"misses are {format_number(lead.scatter_ratio, 2)} times the usual size"


def _format_scatter(lead: Lead) -> str:
    return (
        f"{_format_opening(lead.slices[0])}, predictions are more scattered: "
        f"{_format_scatter_ratio(lead)}. Knowing that removes none of the error."
    )


def _format_corruption(lead: Lead, corruption: Corruption, search: Search | None) -> str:
    shift = "" if lead.kind == "scatter" else f"{_format_main_slice(lead)}, and "
    return (
        f"{_format_opening(lead.slices[0])}, {shift}{_format_scatter_ratio(lead)}. "
        f"{_CORRUPTION_SENTENCES[corruption]} Misses of the usual size would remove "
        f"{_format_share(lead.gain, search)}."
    )


def _format_worse(lead: Lead) -> str:
    [effect] = lead.slices
    interval = f" {_format_interval(effect.interval, effect.value)}" if lead.confirmed else ""
    return (
        f"{_format_opening(effect)}, the model misses by {format_number(effect.value)} more than "
        f"{lead.baseline_name}{interval}."
    )


def _format_model_use(lead: Lead) -> str:
    if lead.unused_columns is None:
        return ""
    columns = lead.unused_columns or lead.columns
    subject = f" {format_list(columns)} {'is' if len(columns) == 1 else 'are'}"
    if lead.unused_columns:
        return f"{subject} not used by the model."
    return f"{subject} used, but fitted badly or corrupted."


def _format_bar_label(bar: Bar, lead: Lead) -> str:
    if bar.predicate is None:
        return "all other rows"
    if not lead.is_pattern:
        return format_predicate(bar.predicate)
    [condition] = bar.predicate.conditions
    if isinstance(condition, InRange):
        return format_range(condition)
    return condition.labels[0] if isinstance(condition, IsIn) else "(missing)"


def _format_distinctive_value(cell: DistinctiveValue) -> str:
    subject = f"whose {format_view_name(cell.view)} is"
    if cell.value is None:
        return f"{subject} missing"
    if isinstance(cell.value, str) or cell.other_range is None:
        return f"{subject} {quote_text(cell.value)}"
    others = " to ".join(map(cell.view.format_value, dict.fromkeys(cell.other_range)))
    return f"{subject} {cell.view.format_value(cell.value)} (the others: {others})"


def _format_distinctive_row(finding: Finding) -> str:
    values = finding.values
    sample_size = values["sample_size"]
    scope = f"among {format_count(sample_size)} sampled, " if sample_size else ""
    clauses = format_list(map(_format_distinctive_value, values["cells"]))
    return (
        f"Untested, since one row proves nothing: {scope}{values['row_id']} is the only one "
        f"{clauses}."
    )


LEAD_FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "sets_apart": _format_distinctive_row
}
