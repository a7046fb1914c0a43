"""Infer a column's decimal separator: 1,5 determines it, and 1,200 is ambiguous."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from offby.errors import format_option
from offby.formatting import quote_text
from offby.io.parsing.numbers import DecimalSeparator, parse_numbers

_COMMAS, _PERIODS = [",", "，"], [".", "．"]
# The first cells nearly always decide, and parsing with the wrong separator is slow.
_PROBE_ROWS = 200
# Reading stops when this many more cells parse with one separator, so a few typos cannot decide.
_DECISIVE_MARGIN = 20


class DecimalInference(NamedTuple):
    """The separator that the cells determine, or else an error message if their values need one."""

    separator: DecimalSeparator | None = None
    ambiguity: str | None = None


def infer_decimal_separator(
    cell_batches: Iterable[pl.Series], *, period_is_decimal: bool = True
) -> DecimalInference:
    """Consume batches of one text column and select the separator with which more cells parse.

    With `period_is_decimal`, a cell such as 1.200 is not ambiguous: it defaults to 1.2.

    >>> infer_decimal_separator([pl.Series(["1.200"]), pl.Series(["1,5"])]).separator
    ','
    """
    ambiguity, period_margin = None, 0
    for batch in cell_batches:
        cells = batch.filter(batch.str.contains_any(_COMMAS + _PERIODS))
        for part in filter(len, (cells.head(_PROBE_ROWS), cells.slice(_PROBE_ROWS))):
            with_period, with_comma = parse_numbers(part, "."), parse_numbers(part, ",")
            period_margin += with_period.count() - with_comma.count()
            if abs(period_margin) >= _DECISIVE_MARGIN:
                return DecimalInference("." if period_margin > 0 else ",")
            ambiguous = part.filter(with_period != with_comma)
            if period_is_decimal:
                ambiguous = ambiguous.filter(ambiguous.str.contains_any(_COMMAS))
            if ambiguity is None and len(ambiguous):
                ambiguity = _format_ambiguity(cells.name, ambiguous[0])
    if period_margin:
        return DecimalInference("." if period_margin > 0 else ",")
    return DecimalInference(ambiguity=ambiguity)


def _format_ambiguity(column: str, cell: str) -> str:
    return (
        f"column {quote_text(column)} holds {quote_text(cell)}, and no cell determines whether "
        "that is a decimal separator or a thousands separator.\nSpecify the decimal separator: "
        f"{format_option('decimal', '.')} or {format_option('decimal', ',')}"
    )
