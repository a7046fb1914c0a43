"""The text output of a gate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from offby.diagnostics.comparing.gates import Check, GateResult
from offby.formatting import format_count, format_error, format_list, truncate_text
from offby.metrics.registry import BIAS
from offby.reporting.abbreviation import abbreviate_names
from offby.reporting.document import Block, BulletList, Details, Paragraph, TextTable
from offby.reporting.outlines.change import outline_change
from offby.reporting.sentences.backtests import describe_backtest
from offby.reporting.sentences.gates import (
    describe_gate_assumptions,
    format_check_scope,
    format_gate_headline,
)
from offby.reporting.sentences.notes import format_note
from offby.reporting.sentences.scores import describe_binning, describe_scored_rows
from offby.roles import ColumnRoles

MAX_GROUP_LINES = 8  # for each requirement and outcome
LISTED_FAILURE_COUNT = 3


def outline_gates(result: GateResult) -> list[Block]:
    """Return the checks, and what they assume."""
    evaluation, roles = result.evaluation, result.evaluation.roles
    remarks = [
        describe_gate_assumptions(result),
        describe_scored_rows(evaluation),
        describe_backtest(evaluation.backtest, roles) if evaluation.backtest else "",
        describe_binning(evaluation.grouping),
        *map(format_note, evaluation.notes),
    ]
    return [
        *outline_checks(result.checks, roles, outline_change(evaluation.change)),
        Paragraph(" ".join(filter(None, remarks))),
    ]


def outline_checks(
    checks: Sequence[Check], roles: ColumnRoles, explanation: Iterable[Block]
) -> list[Block]:
    """Return one line per check, failures first, and if any fail, why, with `explanation`."""
    failures = [check for check in checks if not check.passed]
    advice = dict.fromkeys(check.advice for check in failures if check.advice)
    worst = list(dict.fromkeys(_describe_worst_rows(c, roles) for c in failures if c.worst))
    bullets = [*advice, *worst[:LISTED_FAILURE_COUNT]]
    rows, omitted = _abridge_checks(checks, roles)
    details: list[Block] = [_build_table(_format_rows(omitted, roles))] if omitted else []
    details += [BulletList(others)] if (others := worst[LISTED_FAILURE_COUNT:]) else []
    return [
        Paragraph(format_gate_headline(checks), bold=True),
        _build_table(rows),
        *([BulletList(bullets)] if bullets else []),
        *(explanation if failures else ()),
        *([Details(details)] if details else []),
    ]


def _abridge_checks(
    checks: Sequence[Check], roles: ColumnRoles
) -> tuple[list[list[str]], list[Check]]:
    """Return the table's rows and the checks that it omits. Of many groups it shows the worst."""
    by_requirement = defaultdict(list)
    for check in sorted(checks, key=lambda check: (check.passed, check.group is not None)):
        against = check.comparison and check.comparison.against
        by_requirement[check.passed, check.group is None, check.name, against].append(check)
    rows, omitted = [], []
    for similar in by_requirement.values():
        shown_count = len(similar)
        if shown_count > MAX_GROUP_LINES:
            similar.sort(key=_measure_severity, reverse=True)
            shown_count = 1 if similar[0].passed else MAX_GROUP_LINES - 1
        rows += _format_rows(similar[:shown_count], roles)
        if others := similar[shown_count:]:
            rows.append(
                [rows[-1][0], format_count(len(others), "more group"), "no worse than this"]
            )
            omitted += others
    return rows, omitted


def _format_rows(checks: Sequence[Check], roles: ColumnRoles) -> list[list[str]]:
    scopes = abbreviate_names([format_check_scope(check, roles) for check in checks], 60)
    return [
        ["pass" if check.passed else "FAIL", scope, check.text]
        for check, scope in zip(checks, scopes, strict=True)
    ]


def _build_table(rows: list[list[str]]) -> TextTable:
    return TextTable(["", "", ""], rows, "<<<")


def _measure_severity(check: Check) -> float:
    """Return a key that increases as the outcome of one requirement gets worse."""
    if check.comparison:
        severity = check.comparison.changes[0].degradation
    elif check.name == "calibrated":
        severity = abs(check.value - check.limit)
    elif check.name.startswith("max"):
        severity = abs(check.value) if check.metric == BIAS else check.value
    else:
        severity = -check.value
    return -math.inf if math.isnan(severity) else severity


def _describe_worst_rows(check: Check, roles: ColumnRoles) -> str:
    rows = format_list(
        f"{truncate_text(row.id)} ({format_error(row.error)})" for row in check.worst
    )
    if check.comparison and check.group is None:
        return f"Lost most against {check.comparison.against}: {rows}."
    return f"Worst in {format_check_scope(check, roles)}: {rows}."
