"""Open the reference rows: another table, or the earlier rows of the same one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from offby.aggregation.accumulator import SumAccumulator
from offby.batch import Batch
from offby.errors import InputError, format_option
from offby.execution.opening import open_source
from offby.execution.sources import BatchSource, TransformedSource
from offby.execution.validated_source import ValidatedSource
from offby.io.options import ReadOptions
from offby.io.parsing.columns import ColumnParser, convert_to_numeric
from offby.roles import ColumnRoles


def open_reference(
    data: Any, roles: ColumnRoles, missing: str, options: ReadOptions
) -> ValidatedSource:
    """Open `data` with the scored columns of `roles`, and with the other roles that it has."""
    source = open_source(
        roles.actual,
        roles.predicted,
        data=data,
        missing=missing,
        options={**options, "join": None},
        weight=roles.weight,
    )
    columns = set(source.table.columns)
    source.roles = replace(
        source.roles,
        by=roles.by if columns.issuperset(roles.by) else (),
        group=roles.group if roles.group in columns else None,
        time=roles.time if roles.time in columns else None,
    )
    return source


@contextmanager
def label_reference_errors() -> Iterator[None]:
    """Prefix the message of an `InputError` with the option that names the reference."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {format_option('reference')}: {error}") from None


def split_source(
    source: BatchSource, parser: ColumnParser, boundary: object
) -> tuple[BatchSource, BatchSource]:
    """Return the rows whose time, which `parser` reads, is before `boundary`, and the others."""
    cell = pl.DataFrame({parser.column: [str(boundary)]})
    time = convert_to_numeric(ColumnParser(parser.column, parser.kind).parse_column(cell)).item()
    if time is None or (parser.kind == "date" and not str(boundary)[:4].isdigit()):
        example = "a date such as 2024-07-01" if parser.kind == "date" else "a number"
        raise InputError(
            f"{format_option('reference_before')} must be {example}, not {boundary!r}."
        )
    earlier, later = (
        TransformedSource(source, partial(_select_times, parser, *bounds), [parser.column])
        for bounds in ((-math.inf, time), (time, math.inf))
    )
    for part, side in ((earlier, "before"), (later, "from")):
        part.accumulate(counter := SumAccumulator(len))
        if not counter.total:
            raise InputError(
                f"No row has a {parser.column} {side} {boundary}. Give "
                f"{format_option('reference_before')} a value inside its range."
            )
    return earlier, later


def _select_times(parser: ColumnParser, start: float, stop: float, batch: Batch) -> Batch:
    times = convert_to_numeric(parser.parse_column(batch.frame)).to_numpy()
    return batch.filter_rows((start <= times) & (times < stop))
