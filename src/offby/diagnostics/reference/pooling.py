"""The samples of both tables as one frame of the columns on which their rows can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray
from offby.batch import ACTUAL, PREDICTED, ROW_INDEX, Batch
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.numbers import is_missing
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.slices.screening import screen_columns

MAX_ROWS_PER_TABLE = 15_000
# A column marks the period if this fraction of its current values is absent from the reference.
_MAX_UNSEEN_FRACTION = 0.8


@dataclass(frozen=True)
class ColumnAligner:
    """Parses one table by its own formats, so that a predicate applies to either table."""

    parsers: Mapping[str, ColumnParser]

    def parse_rows(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """Return the parsed `columns`, with the actual and predicted values."""
        parsed = (self.parsers[name].parse_column(frame).alias(name) for name in columns)
        return frame.select(ACTUAL, PREDICTED, *parsed)


@dataclass(frozen=True)
class PooledRows:
    """Reference rows, followed by current rows. `weight` sums to 1 in each table."""

    frame: ParsedFrame
    is_current: BooleanArray
    weight: FloatArray
    views: list[ColumnView]
    aligners: tuple[ColumnAligner, ColumnAligner]
    disjoint_columns: tuple[str, ...]


def pool_rows(reference: FirstPassStatistics, current: FirstPassStatistics) -> PooledRows:
    """Pool the shared columns, except dates, ids, leaks and others that identify the table."""
    tables = (reference, current)
    shared = [name for name in current.other_columns if name in reference.other_columns]
    shared = [name for name in shared if name != current.roles.time]
    batches, weights = zip(
        *(each.select_weighted_rows(MAX_ROWS_PER_TABLE) for each in tables), strict=True
    )
    views = [
        _screen_views(table, batch, shared) for table, batch in zip(tables, batches, strict=True)
    ]
    parsers = [{view.column: view.parser for view in reversed(each)} for each in views]
    columns = [name for name in shared if all(name in each for each in parsers)]
    for name in columns:
        _reconcile_parsers(name, parsers, batches)
    columns = [name for name in columns if parsers[0][name].kind != "date"]
    aligners = ColumnAligner(parsers[0]), ColumnAligner(parsers[1])
    frames = [
        each.parse_rows(batch.frame, columns) for each, batch in zip(aligners, batches, strict=True)
    ]
    disjoint = tuple(name for name in columns if _marks_period(frames[0][name], frames[1][name]))
    columns = [name for name in columns if name not in disjoint]
    pooled_views = [ColumnView(ColumnParser(name, parsers[0][name].kind)) for name in columns]
    pooled_views += [
        replace(view, parser=ColumnParser(view.column, "label"))
        for view in views[0]
        if view.column in columns and view.parser.kind == "label"
    ]
    return PooledRows(
        frame=ParsedFrame(pl.concat(frames).with_row_index(ROW_INDEX)),
        is_current=np.repeat([False, True], list(map(len, batches))),
        weight=np.concatenate(weights),
        views=list(dict.fromkeys(pooled_views)),
        aligners=aligners,
        disjoint_columns=disjoint,
    )


def _screen_views(table: FirstPassStatistics, rows: Batch, columns: list[str]) -> list[ColumnView]:
    screening = screen_columns(
        ParsedFrame(rows.frame),
        columns,
        replace(table.roles, group=None),  # a group may be new, or may have become worse
        table.metadata.parse_options,
        row_count=table.moments.row_count,
    )
    return [*screening.views, *screening.code_views]


def _reconcile_parsers(
    name: str, parsers: list[dict[str, ColumnParser]], batches: tuple[Batch, ...]
) -> None:
    """Give the column one kind: that of the table in which it has values, or else labels."""
    if parsers[0][name].kind == parsers[1][name].kind:
        return
    with_values = [
        each[name]
        for each, batch in zip(parsers, batches, strict=True)
        if not is_missing(convert_to_text(batch.frame[name])).all()
    ]
    common = with_values[0] if len(with_values) == 1 else ColumnParser(name, "label")
    parsers[0][name] = parsers[1][name] = common


def _marks_period(reference: pl.Series, current: pl.Series) -> bool:
    """Return whether nearly all current values are new labels, or beyond the reference's range."""
    reference, values = reference.drop_nulls(), current.drop_nulls()
    if reference.is_empty() or values.is_empty():
        return False
    if values.dtype == pl.String:
        is_unseen = ~values.is_in(reference.unique().implode())
    else:
        # A column that was filled with 0 or a negative code is a fault, not a period.
        is_unseen = (values > reference.max()) | ((values < reference.min()) & (values > 0))
    return bool(is_unseen.sum() >= _MAX_UNSEEN_FRACTION * len(current))
