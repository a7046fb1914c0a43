"""Reconcile the number and date formats of several files before their text is combined.

Each file is parsed by its own evidence. Where the files agree, their cells stay as they were
typed. Where they disagree, they are rewritten with decimal periods or as ISO dates.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.date_order import infer_date_order
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import convert_to_text
from offby.io.table import Table

_HEAD_ROWS = 200
# Inference is skipped unless the first cells of some file have one of these forms.
_ORDERED_DATE = r"^\s*(\d\d?[-/.]\d\d?[-/.]\d\d|\d{7,8}\s*$)"
_COMMA_NUMBER, _PERIOD_NUMBER = r"\d,\d", r"\d\.\d"


class FileColumn(NamedTuple):
    """One column of one file, and its first cells."""

    table: Table
    head: pl.Series


class Harmonization(NamedTuple):
    """The parser of each file whose cells are rewritten, and the options for the combined cells."""

    parsers: Mapping[Table, ColumnParser]
    options: ParseOptions

    def convert_cells(self, table: Table, cells: pl.Series) -> pl.Series:
        """Return the `cells` of `table` in the common format."""
        if (parser := self.parsers.get(table)) is None:
            return cells
        standardized = parser.standardize_cells(cells)
        if parser.kind == "date":
            return standardized
        return standardized.zip_with(cells.str.contains("[.,]"), cells)  # long ids keep all digits


def read_file_columns(table: Table, names: Iterable[str]) -> dict[str, FileColumn]:
    """Read the first cells of those of `names` that `table` stores as text."""
    text_names = [name for name in dict.fromkeys(names) if table.get_dtype(name) == pl.String]
    with table.translate_row_errors():
        head = table.read_head(text_names).head(_HEAD_ROWS) if text_names else pl.DataFrame()
    # The copy releases the batch that the head is a slice of.
    return {c.name: FileColumn(table, pl.Series(c.name, c.to_list(), pl.String)) for c in head}


def harmonize_column(
    columns: Sequence[FileColumn], options: ParseOptions, *, has_typed_cells: bool
) -> Harmonization:
    """Compare the files that store a column as text. Others may store it as numbers or dates."""
    heads = (
        pl.concat([column.head for column in columns]) if columns else pl.Series(dtype=pl.String)
    )
    may_conflict = (
        heads.str.contains(f"{_ORDERED_DATE}|{_COMMA_NUMBER}").any()
        or any(column.head.is_null().all() for column in columns)
        or (heads.str.contains(_PERIOD_NUMBER).any() and any(map(_may_group_by_period, columns)))
    )
    kinds = (infer_column_parser(c.head, ParseOptions(), 0.5).kind for c in columns if may_conflict)
    if (kind := next((kind for kind in kinds if kind != "label"), None)) is None:
        return Harmonization({}, options)

    infer_parser = _infer_date_parser if kind == "date" else _infer_number_parser
    parsers = {column.table: infer_parser(column) for column in columns}
    ambiguity = next((f"{t.title}: {p.ambiguity}" for t, p in parsers.items() if p.ambiguity), None)
    options = replace(options, ambiguity=ambiguity)
    certain = {table: parser for table, parser in parsers.items() if not parser.ambiguity}
    if kind == "date":
        # The same date must also be the same label, whichever file it is in.
        styles = {
            (certain[table].date_order, head.drop_nulls().str.extract(r"\d(\D)")[0])
            for table, head in columns
            if table in certain and head.count()
        }
        return Harmonization(certain if len(styles) > 1 or has_typed_cells else {}, options)
    with_commas = {table: parser for table, parser in certain.items() if parser.decimal == ","}
    if with_commas and not (has_typed_cells or any(p.decimal == "." for p in certain.values())):
        return Harmonization({}, replace(options, decimal=","))
    return Harmonization(with_commas, replace(options, decimal="."))


def _may_group_by_period(column: FileColumn) -> bool:
    return not column.table.period_is_decimal or column.table.parse_options.decimal == ","


def _infer_date_parser(column: FileColumn) -> ColumnParser:
    table, name = column.table, column.head.name
    with table.translate_row_errors():
        batches = map(convert_to_text, table.iter_column(name))
        order, ambiguity, _ = infer_date_order(batches, table.parse_options.date_order)
    return ColumnParser(name, "date", date_order=order, ambiguity=ambiguity)


def _infer_number_parser(column: FileColumn) -> ColumnParser:
    table, name = column.table, column.head.name
    with table.translate_row_errors():
        batches = map(convert_to_text, table.iter_column(name))
        decimal, ambiguity = infer_decimal_separator(
            batches, period_is_decimal=table.period_is_decimal
        )
    if decimal := decimal or table.parse_options.decimal:
        return ColumnParser(name, "number", decimal=decimal)
    is_default = table.period_is_decimal and not ambiguity
    return ColumnParser(name, "number", decimal="." if is_default else None, ambiguity=ambiguity)
