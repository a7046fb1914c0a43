"""Recognize the columns of a backtest by the names that forecasting libraries give them."""

import re
from typing import Any, NamedTuple

from offby.errors import InputError, format_option
from offby.execution.column_arguments import BASELINE_ROLE, ColumnArguments
from offby.formatting import format_list, quote_text
from offby.io.column_names import CONVENTIONAL_PAIRS, find_matching_names
from offby.io.parsing.inference import infer_column_parser
from offby.io.table import Table

CONVENTIONAL_NAMES = {"series": "unique_id", "time": "ds", "cutoff": "cutoff", "actual": "y"}
NAIVE_NAMES = ("naive", "seasonal_naive")
# Interval bounds, saved data frame indices, and counters of windows and horizons.
_NOT_A_MODEL = re.compile(
    r".*-(lo|hi)-[\d.]+|yhat_(lower|upper)|index|column 1|unnamed: 0|__index_level_\d+__"
    r"|h|horizon|step|fold|window",
    re.IGNORECASE,
)


class BacktestArguments(NamedTuple):
    """The keywords of an API call that only a backtest has."""

    series: Any = None
    cutoff: Any = None
    season: Any = None
    history: Any = None

    @property
    def is_requested(self) -> bool:
        """Whether any of them was passed."""
        return any(value is not None for value in self)


def recognize_backtest(arguments: ColumnArguments, table: Table, *, is_requested: bool) -> bool:
    """Return whether `table` is a backtest, and if so fill its unassigned roles by convention.

    Unless one `is_requested`, a backtest has the time column ds, and unique_id or cutoff.
    """
    found = {
        role: table.resolve_column(name)
        for role, name in CONVENTIONAL_NAMES.items()
        if find_matching_names(name, table.columns)
    }
    assigned = {
        argument.role: table.resolve_column(argument.value)
        if isinstance(argument.value, str)
        else None
        for argument in (*arguments.references, *arguments.arrays)
        if argument.role in (*CONVENTIONAL_NAMES, "predicted")
    }
    has_ds = "time" in found and assigned.get("time", found["time"]) == found["time"]
    if not (is_requested or (has_ds and found.keys() & {"series", "cutoff"})):
        return False
    if any(find_matching_names(name, table.columns) for name, _ in CONVENTIONAL_PAIRS):
        found.pop("actual", None)
    for role, name in found.items():
        if role not in assigned and name not in assigned.values():
            arguments.add_reference(role, name)
    return True


def remove_naive_baselines(arguments: ColumnArguments, table: Table) -> tuple[str, ...]:
    """Remove and return the baseline models that name a naive forecast rather than a column."""
    names = [name for name in NAIVE_NAMES if name not in table.columns]
    return arguments.remove_baselines(names)


def assign_model_columns(arguments: ColumnArguments, table: Table, *, selects_all: bool) -> None:
    """Make a backtest's one numeric column without a role its predictions, unless they are named.

    With `selects_all`, there may be several, and the others become baseline models.
    """
    if arguments.names_by_role.keys() & {"actual", "predicted"} != {"actual"}:
        return
    conventional = [name for _, name in CONVENTIONAL_PAIRS if name in table.columns]
    used = {reference.name for reference in arguments.references}
    names = [name for name in table.columns if not (name in used or _NOT_A_MODEL.fullmatch(name))]
    models = conventional[:1] or [
        cells.name
        for cells in (table.read_head(names) if names else ())
        if infer_column_parser(cells, table.parse_options, min_fraction=0.5).kind == "number"
    ]
    if len(models) > 1 and not selects_all:
        raise InputError(
            f"{table.title} has several models: {format_list(map(quote_text, models))}. "
            f"Name one with {format_option('predicted')}, or rank them all with offby compare."
        )
    for index, name in enumerate(models):
        arguments.add_reference(BASELINE_ROLE if index else "predicted", name)
