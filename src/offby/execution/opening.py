"""Convert the arguments of an API call to a `ValidatedSource`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from offby.errors import InputError
from offby.execution.backtest_columns import (
    BacktestArguments,
    assign_model_columns,
    recognize_backtest,
    remove_naive_baselines,
)
from offby.execution.band_columns import BandArguments
from offby.execution.column_arguments import ColumnArguments
from offby.execution.executors import Executor, create_local_executor
from offby.execution.validated_source import ValidatedSource
from offby.formatting import quote_text
from offby.io.arrays import require_aligned
from offby.io.column_names import (
    RequiredColumns,
    find_matching_names,
    is_name_list,
    list_candidate_pairs,
    select_pair,
)
from offby.io.formats.frames import open_arrays
from offby.io.joins import JOINED_SUFFIX, ZippedTable
from offby.io.opening import open_table, require_local
from offby.io.options import ReadOptions, validate_read_options
from offby.io.table import Table
from offby.io.validation import parse_missing_policy
from offby.roles import ColumnRoles


def open_source(
    actual: Any,
    predicted: Any,
    *,
    data: Any,
    missing: str,
    options: ReadOptions,
    weight: Any = None,
    against: Any = None,
    id: Any = None,
    by: Any = None,
    group: Any = None,
    time: Any = None,
    features: Sequence[str] | None = None,
    show: str | Sequence[str] = (),
    backtest: BacktestArguments | None = None,
    bands: BandArguments | None = None,
    selects_all_models: bool = False,
    is_single_pass: bool = False,
) -> ValidatedSource:
    """Open the rows to score. Each column argument is a name in `data` or an array.

    If `features` is not None, the rows are training data and have no predictions. With
    `is_single_pass`, the caller promises to read the source only once. If `backtest` is not None,
    a backtest is recognized, and with `selects_all_models` it may have several unnamed models.
    """
    drop_missing = parse_missing_policy(missing)
    single_columns = {"actual": actual, "predicted": predicted, "sample_weight": weight}
    is_id_list = data is not None and is_name_list(id)
    single_columns |= {"id": None if is_id_list else id, "group": group, "time": time}
    is_backtest = backtest is not None and backtest.is_requested
    if backtest:
        single_columns |= {"series": backtest.series, "cutoff": backtest.cutoff}
    is_point_optional = bands is not None and bool(bands.bands) and predicted is None
    single_columns |= bands.columns if bands else {}
    arguments = ColumnArguments(single_columns, against, by, has_table=data is not None)
    require_aligned({"data": data} | {array.name: array.value for array in arguments.arrays})
    infers_pair = features is None and (actual is None or predicted is None)
    if is_point_optional and not isinstance(actual, str | None):
        infers_pair = False

    table: Table
    naive_baselines: tuple[str, ...] = ()
    if data is None:
        _require_only_arrays(arguments, options, needs_table=infers_pair or features is not None)
        table = open_arrays(arguments.assign_array_names([], []), options)
        table.is_single_pass = is_single_pass
    else:
        if infers_pair and any(array.is_scored for array in arguments.arrays):
            raise InputError("Pass both actual and predicted, each as a column name or an array.")
        pairs = list_candidate_pairs(actual, predicted) if infers_pair else []
        required_columns: RequiredColumns = [*pairs] or [arguments.list_header_names()]
        if backtest and infers_pair:
            required_columns = [*required_columns, (actual or "y", "ds")]
        if is_point_optional:
            required_columns = [*required_columns, [each.value for each in arguments.references]]
        table = open_table(data, required_columns, id, options, drop_missing=drop_missing)
        table.is_single_pass = is_single_pass
        if is_id_list:
            arguments.add_id_list(id, are_names=_are_column_names(id, table))
        if backtest and recognize_backtest(arguments, table, is_requested=is_backtest):
            is_backtest, naive_baselines = True, remove_naive_baselines(arguments, table)
        for reference in arguments.references:
            reference.name = table.resolve_column(reference.value)
        if is_backtest:
            assign_model_columns(arguments, table, selects_all=selects_all_models)
        if infers_pair and not arguments.names_by_role.keys() >= {"actual", "predicted"}:
            _assign_conventional_pair(arguments, pairs, table, is_point_optional=is_point_optional)
        if arguments.arrays:
            require_local(f"An array for {arguments.arrays[0].role}", table)
            arrays = arguments.assign_array_names(features or (), table.columns)
            table = ZippedTable(table, open_arrays(arrays, options))

    roles = replace(
        arguments.build_roles(),
        shown=_resolve_shown_columns(show, table),
        is_backtest=is_backtest,
        naive_baselines=naive_baselines,
    )
    if bands:
        roles = bands.assign_roles(roles, arguments.names_by_role, table.columns)
    _reject_self_comparison(roles, table)
    if len(roles.id_columns) > 1 and roles.id in table.columns:
        raise InputError(f"Column {quote_text(roles.id)} has the composite id's name. Rename it.")
    return ValidatedSource(table, roles, create_executor(table, roles.id_columns), drop_missing)


def _assign_conventional_pair(
    arguments: ColumnArguments,
    pairs: Sequence[tuple[str, str]],
    table: Table,
    *,
    is_point_optional: bool,
) -> None:
    """Assign the actual and predicted columns or, if that suffices, only the actual column."""
    if is_point_optional:
        if "actual" not in arguments.names_by_role:
            names = (name for name, _ in pairs if find_matching_names(name, table.columns))
            arguments.add_reference("actual", table.resolve_column(next(names, "actual")))
        if not any(
            all(find_matching_names(name, table.columns) for name in pair) for pair in pairs
        ):
            return
    pair = select_pair(pairs, table.columns, table.title)
    arguments.set_scored_columns(*map(table.resolve_column, pair))


def create_executor(table: Table, id_columns: Sequence[str]) -> Executor[Any]:
    """Return the executor for the capabilities of `table`."""
    if table.capabilities.is_distributed:
        from offby.execution.spark import SparkExecutor

        return SparkExecutor(id_columns)
    return create_local_executor()


def _resolve_shown_columns(show: str | Sequence[str], table: Table) -> tuple[str, ...]:
    """Return the columns that `show` names. "all" means every column, unless one has that name."""
    names = [show] if isinstance(show, str) else () if show is None else show
    if not (isinstance(names, Iterable) and all(isinstance(name, str) for name in names)):
        raise InputError(f'show must be a column name, a list of names or "all", not {show!r:.60}.')
    if "all" in names and "all" not in table.columns:
        return tuple(table.columns)
    return tuple(map(table.resolve_column, names))


def _are_column_names(texts: Sequence[str], table: Table) -> bool:
    """Distinguish the names of a composite id, perhaps misspelled, from one id for each row."""
    if len(texts) > len(table.columns):
        return False
    match_count = sum(bool(find_matching_names(text, table.columns)) for text in texts)
    return bool(table.paths) or 2 * match_count >= len(texts)


def _require_only_arrays(
    arguments: ColumnArguments, options: ReadOptions, *, needs_table: bool
) -> None:
    validate_read_options(options)
    if arguments.references:
        cause = f"{quote_text(arguments.references[0].value)} looks like a column name"
    elif needs_table or options.get("join") is not None:
        cause = "There is no table"
    else:
        return
    raise InputError(f"{cause}. Pass the table as data=, or pass arrays of values.")


def _reject_self_comparison(roles: ColumnRoles, table: Table) -> None:
    """Raise if a column would be scored against itself because both joined tables have its name."""
    alias = roles.actual + JOINED_SUFFIX
    if roles.actual == roles.predicted and alias in table.columns:
        raise InputError(
            f"Both tables have a column {quote_text(roles.actual)}. "
            f"Refer to the one in the joined table as {quote_text(alias)}."
        )
