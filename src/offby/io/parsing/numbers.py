"""Parse numbers from text, with thousands separators, currency symbols and percent signs."""

from typing import Literal

import polars as pl

DecimalSeparator = Literal[".", ","]

MISSING_MARKERS = (
    "", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n",
    "-", "--", "–", "—", "?", ".",
    "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!",
)  # fmt: skip
_ASCII_EQUIVALENTS = dict(
    zip("０１２３４５６７８９．，＋－−–\u00a0\u202f\u2009’", "0123456789.,+---   '", strict=True)
)


def is_missing(cells: pl.Series) -> pl.Series:
    """Return a mask of the text cells that are null, blank or one of `MISSING_MARKERS`."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS).fill_null(value=True)


def parse_numbers(cells: pl.Series, decimal: DecimalSeparator = ".") -> pl.Series:
    """Parse text cells as float64. A cell that is invalid for `decimal` becomes null.

    >>> parse_numbers(pl.Series(["1.200,5", "(3)", "12 %", "1.5"]), ",").to_list()
    [1200.5, -3.0, 0.12, None]
    """
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
    else:
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        values = values.set(cells.str.contains(".", literal=True).fill_null(value=False), None)
    if values.null_count() > cells.null_count():
        indices = (values.is_null() & cells.str.contains(r"\d")).arg_true()
        if len(indices):
            values = values.scatter(indices, _parse_formatted(cells.gather(indices), decimal))
    return values


def _parse_formatted(cells: pl.Series, decimal: DecimalSeparator) -> pl.Series:
    """Parse numbers with thousands separators, a currency, parentheses or a percent sign."""
    thousands = "[, ']" if decimal == "." else "[. ']"
    # Groups of three digits, Indian grouping (12,34,567), or no grouping.
    integer_part = (
        rf"[1-9]\d{{0,2}}({thousands}\d{{3}})+|[1-9]\d?({thousands}\d\d)+{thousands}\d{{3}}|\d*"
    )
    # Only one currency symbol is removed, because amounts in two currencies are not comparable.
    currency = cells.str.extract(r"(\p{Sc})").drop_nulls().head(1).to_list()
    normalization = (
        pl.first()
        .str.replace_many(_ASCII_EQUIVALENTS | dict.fromkeys(currency, ""))
        .str.strip_chars()
        .str.replace(r"^\(\s*(.*?)\s*\)$|^(.*\d)\s*-$|^-\s+(.*)$", "-${1}${2}${3}")
        .str.replace(r"\s*%$", "e-2")
    )
    normalized = cells.to_frame().select(normalization).to_series()
    is_valid = normalized.str.contains(rf"^[+-]?({integer_part})([{decimal}]\d*)?([eE][+-]?\d+)?$")
    literals = normalized.str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    return literals.cast(pl.Float64, strict=False).set(~is_valid, None)


def remove_decimal_separator(cells: pl.Series) -> pl.Series:
    """Rewrite float literals in a form that parses identically with either decimal separator.

    >>> remove_decimal_separator(pl.Series(["1.234", "-2.5e-7", "12"])).to_list()
    ['1234e-3', '-25e-8', '12e0']
    """
    groups = cells.str.extract_groups(r"^(-?[0-9]+)\.?([0-9]*)(?:e([-+]?[0-9]{1,4}))?$")
    integer_part, fraction, exponent = groups.struct.unnest().get_columns()
    fraction = fraction.fill_null("")
    exponent = exponent.cast(pl.Int64).fill_null(0) - fraction.str.len_bytes().cast(pl.Int64)
    literals = integer_part + fraction + "e" + exponent.cast(pl.String)
    return literals.fill_null(cells).alias(cells.name)
