"""Infer whether a column holds numbers, dates or labels, and in which format."""

from collections.abc import Iterable
from typing import cast, get_args

import polars as pl

from offby.io.parsing.columns import DATE_DTYPES, ColumnKind, ColumnParser, ParseOptions
from offby.io.parsing.date_order import infer_date_order
from offby.io.parsing.dates import (
    COMPACT_PATTERN,
    DateOrder,
    match_date_pattern,
    parse_dates,
)
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.numbers import is_missing, parse_numbers

_NON_NUMERIC_LETTER = "[a-df-zA-DF-Z]"
# A spreadsheet's day number, or a month such as 202401. As numbers, these sort correctly.
_CHRONOLOGICAL_NUMBER = r"^(\d{5}|(19|20)\d\d(0[1-9]|1[0-2]))$"
# The fraction of zero-padded cells that makes a column labels. Among cells of one width, such as
# postal codes, far fewer suffice.
_MIN_PADDED_FRACTION, _MIN_FIXED_WIDTH_FRACTION = 0.05, 0.001
# In a time column, a few invalid dates must be errors, and not turn the others into numbers.
_MIN_VALID_TIME_FRACTION = 0.9
_MIN_COMPACT_DATE = 1_000_000  # seven digits, as in 1012024


def infer_column_parser(
    cells: pl.Series, options: ParseOptions, min_fraction: float = 0.9, *, is_time: bool = False
) -> ColumnParser:
    """Infer numbers or dates if over `min_fraction` of the non-missing cells parse, else labels.

    `cells` may be a uniform sample of the column, in any order. With `is_time`, six-digit numbers
    such as 310124 may be dates.
    """
    label_parser = ColumnParser(cells.name, "label")
    if cells.dtype in DATE_DTYPES:
        return ColumnParser(cells.name, "date")
    if isinstance(cells.dtype, pl.Categorical | pl.Enum | pl.BaseExtension):  # never numbers
        parser = infer_column_parser(convert_to_text(cells), options, min_fraction)
        return parser if parser.kind == "date" else label_parser
    if cells.dtype.is_numeric():
        may_be_dates = is_time or cast("float", cells.min() or 0) >= _MIN_COMPACT_DATE
        date_parser = _infer_compact_dates(cells, options, is_time) if may_be_dates else None
        return date_parser or ColumnParser(cells.name, "number")
    if cells.dtype != pl.String:
        return label_parser

    cells, options = cells.drop_nulls(), options.select_column(cells.name)
    is_literal = cells.cast(pl.Float64, strict=False).is_not_nan().fill_null(value=False)
    if not is_literal.all():
        distinct = cells.filter(~is_literal).unique()
        is_present = ~cells.is_in(distinct.filter(is_missing(distinct)).implode())
        cells, is_literal = cells.filter(is_present), is_literal.filter(is_present)
    if cells.is_empty():
        return label_parser
    min_count = min_fraction * len(cells)
    if not is_literal.all() and match_date_pattern(cells).sum() > min_count:
        parser = _infer_date_parser(cells, options)
        count = parse_dates(cells, parser.date_order, allow_ambiguous_years=True).count()
        return parser if options.ambiguity or count > min_count else label_parser
    if (is_literal | ~cells.str.contains(_NON_NUMERIC_LETTER)).sum() <= min_count:
        return label_parser
    if date_parser := _infer_compact_dates(cells, options, is_time):
        return date_parser
    if _are_padded_codes(cells):
        return label_parser
    if options.ambiguity:
        return ColumnParser(cells.name, "number", ambiguity=options.ambiguity)
    if is_literal.all() and (
        options.decimal == "." or (options.period_is_decimal and not options.decimal)
    ):
        return ColumnParser(cells.name, "number", decimal=".")
    parser = _infer_number_parser(cells, options)
    count = parse_numbers(cells, parser.decimal or ".").count()  # infinity counts as a number
    return parser if count > min_count else label_parser


def infer_column_format(kind: ColumnKind, cells: pl.Series, options: ParseOptions) -> ColumnParser:
    """Return the parser for one batch of a column whose `kind` is known.

    If the batch needs a decimal separator or a date order, the whole column determines it, and the
    parser then suits every batch.
    """
    is_typed = cells.dtype.is_numeric() if kind == "number" else cells.dtype in DATE_DTYPES
    if kind == "label" or is_typed:
        return ColumnParser(cells.name, kind)
    cells, options = convert_to_text(cells), options.select_column(cells.name)
    if options.ambiguity:
        return ColumnParser(cells.name, kind, ambiguity=options.ambiguity)
    if kind == "date":
        is_needed = any(infer_date_order([cells])[:2])
        batches = options.iter_cells(cells) if is_needed else []
        order, ambiguity, _ = infer_date_order(batches, options.date_order)
        return ColumnParser(cells.name, kind, date_order=order, ambiguity=ambiguity)
    if cells.str.contains(r"\d[.,．，]|[.,．，]\d").any():
        return _create_number_parser(cells.name, options.iter_cells(cells), options)
    return ColumnParser(cells.name, kind)


def _are_padded_codes(cells: pl.Series) -> bool:
    """Return whether cells such as 007 are common enough to be codes rather than typos."""
    fraction = cells.str.contains(r"^\s*0\d+\s*$").sum() / len(cells)
    is_fixed_width = fraction and cells.str.strip_chars().str.len_bytes().n_unique() == 1
    return fraction >= (_MIN_FIXED_WIDTH_FRACTION if is_fixed_width else _MIN_PADDED_FRACTION)


def _infer_compact_dates(
    cells: pl.Series, options: ParseOptions, is_time: bool
) -> ColumnParser | None:
    """Return a date parser if the cells are valid dates without delimiters, such as 31012024."""
    pattern = COMPACT_PATTERN if is_time else r"^\s*\d{7,8}\s*$"
    cells = (cells.drop_nans() if cells.dtype.is_float() else cells).drop_nulls()
    if not (is_time or convert_to_text(cells.head(1)).str.contains(pattern).any()):
        return None
    distinct = convert_to_text(cells.unique())
    texts = distinct.filter(distinct.str.contains(pattern))
    min_count = len(distinct) * (_MIN_VALID_TIME_FRACTION if is_time else 1)
    if len(texts) < min_count or texts.str.contains(_CHRONOLOGICAL_NUMBER).all():
        return None
    if all(
        parse_dates(texts, order, allow_ambiguous_years=True).count() < min_count
        for order in get_args(DateOrder)
    ):
        return None
    return _infer_date_parser(texts, options)


def _infer_number_parser(cells: pl.Series, options: ParseOptions) -> ColumnParser:
    parser = _create_number_parser(cells.name, [cells], options)
    return infer_column_format("number", cells, options) if parser.ambiguity else parser


def _create_number_parser(
    column: str, cell_batches: Iterable[pl.Series], options: ParseOptions
) -> ColumnParser:
    inference = infer_decimal_separator(cell_batches, period_is_decimal=options.period_is_decimal)
    decimal = inference.separator or options.decimal
    if decimal is None and inference.ambiguity:
        return ColumnParser(column, "number", ambiguity=inference.ambiguity)
    return ColumnParser(column, "number", decimal=decimal or ".")


def _infer_date_parser(cells: pl.Series, options: ParseOptions) -> ColumnParser:
    order, ambiguity, is_certain = infer_date_order([cells], options.date_order)
    if not is_certain:
        return infer_column_format("date", cells, options)
    return ColumnParser(
        cells.name, "date", date_order=order, ambiguity=options.ambiguity or ambiguity
    )
