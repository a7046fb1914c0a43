"""What to act on: the most important findings and leads, and the next command."""

import shlex
from collections.abc import Iterator, Sequence

from offby.diagnostics.results import Evaluation
from offby.formatting import (
    format_list,
    truncate_text,
)
from offby.reporting.document import (
    Block,
    BulletList,
    Details,
    Heading,
)
from offby.results import Finding
from offby.slices.results import Lead

SUMMARY_ITEM_COUNT = 3


def outline_actions(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the `SUMMARY_ITEM_COUNT` most important findings and leads, and the rest as details."""
    summary, others = rank_actions(evaluation)
    if summary:
        yield Heading("Worth acting on")
        yield BulletList([item.text for item in summary])
    details = [
        format_lead_with_examples(item) if isinstance(item, Lead) else item.text for item in others
    ]
    if details:
        yield Details([Heading("Also found"), BulletList(details)])


def rank_actions(evaluation: Evaluation) -> tuple[list[Finding | Lead], list[Finding | Lead]]:
    """Return the findings and leads most worth acting on, and all others, each in order."""
    items: list[Finding | Lead] = [*evaluation.leads, *evaluation.findings]
    items.sort(key=lambda item: _compute_rank(item, evaluation.leads))
    summary = [item for item in items if _is_actionable(item)][:SUMMARY_ITEM_COUNT]
    return summary, [item for item in items if not any(item is shown for shown in summary)]


def _compute_rank(item: Finding | Lead, leads: Sequence[Lead]) -> tuple[int, float]:
    """Rank errors first, then whatever explains a share of the error by that share."""
    if isinstance(item, Lead):
        return 1, -item.gain
    if item.severity == "error":
        return 0, 0.0
    if item.code == "error_changed":
        return 0, 1.0
    if "share" in item.values:
        return 1, -item.values["share"]
    if item.code == "not_a_straight_line":  # the remedy for a lead, which it directly follows
        return 1, -max((lead.gain for lead in leads if lead.columns == item.columns), default=0.0)
    return (2 if item.severity == "warning" else 3), 0.0


def _is_actionable(item: Finding | Lead) -> bool:
    # The headline states the first, and the second only describes how intervals were computed.
    return isinstance(item, Lead) or item.code not in ("loses_to_mean", "errors_in_runs")


def format_lead_with_examples(lead: Lead) -> str:
    """Return the sentence of `lead`, followed by the ids of its examples."""
    examples = format_list(truncate_text(row.id) for row in lead.examples)
    return f"{lead.text} Examples: {examples}." if examples else lead.text


def format_next_command(evaluation: Evaluation, command: str | None) -> str:
    """Return `command` with the option that shows the most, or the Python equivalent."""
    roles = evaluation.roles
    for finding in evaluation.findings:
        if finding.code == "error_changed":
            start = finding.values["start"]
            if command:
                return f"{command} --reference-before {shlex.quote(start)}"
            return f"offby.evaluate(..., reference_before={start!r})"
    # A lead's feature differs from its column if it is a word or a part of a date.
    columns = [lead.columns[0] for lead in evaluation.leads if lead.features == lead.columns[:1]]
    if columns and not roles.by and columns[0] not in (*roles.time_columns, roles.series):
        if command:
            return f"{command} --by {shlex.quote(columns[0])}"
        return f"offby.evaluate(..., by={columns[0]!r})"
    return f"{command} --html report.html" if command else 'report.to_html("report.html")'
