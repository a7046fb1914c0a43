"""Open the history of a backtest's series."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from offby.errors import InputError, format_option
from offby.execution.backtest_columns import CONVENTIONAL_NAMES
from offby.execution.opening import create_executor
from offby.execution.validated_source import ValidatedSource
from offby.io.column_names import find_matching_names
from offby.io.opening import open_table
from offby.roles import ColumnRoles


def open_history(history: Any, source: ValidatedSource) -> ValidatedSource:
    """Open `history` with the column names of `source`, or else with the conventional ones."""
    roles, options = source.roles, source.table.options.copy()
    options["join"] = options["sheet"] = None
    names = {"actual": roles.actual, "time": roles.time, "series": roles.series}
    header = [name for name in names.values() if name]
    table = open_table(history, [header, ("ds", "y")], None, options, drop_missing=True)
    if not table.paths:
        table.title = "The history"

    def resolve_role(role: str) -> str:
        candidates = (names[role] or "", CONVENTIONAL_NAMES[role])
        present = (name for name in candidates if find_matching_names(name, table.columns))
        return table.resolve_column(next(present, candidates[0]))

    roles = ColumnRoles(
        resolve_role("actual"),
        None,
        time=resolve_role("time"),
        series=roles.series and resolve_role("series"),
    )
    # A missing value in a history is a gap, not a row that should have been scored.
    return ValidatedSource(table, roles, create_executor(table, ()), drop_missing=True)


@contextmanager
def label_history_errors(source: ValidatedSource) -> Iterator[None]:
    """Name the table in an error about a history, which is the source without predictions."""
    try:
        yield
    except InputError as error:
        if source.roles.predicted:
            raise
        raise InputError(f"In {format_option('history')}: {error}") from None
