"""The options that control how a table is read."""

from typing import Any, Literal, TypedDict

from offby.errors import InputError, format_option
from offby.formatting import format_list

_CHOICES = {
    "totals": ("keep", "drop"),
    "decimal": (".", ","),
    "dates": ("day-first", "month-first", "year-first"),
}


class ReadOptions(TypedDict, total=False):
    """Keyword arguments of every function that takes ``data=``.

    Attributes
    ----------
    join
        A second table, joined on ``id``.
    sheet
        The name of the worksheet to read from a workbook.
    encoding
        The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
    decimal
        The decimal separator, if it cannot be inferred.
    dates
        The order of day, month and year, if it cannot be inferred.
    totals
        Whether to keep or drop the rows of a text file or workbook that may be totals.
    """

    join: Any
    sheet: str | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    dates: Literal["day-first", "month-first", "year-first"] | None
    totals: Literal["keep", "drop"] | None


def validate_read_options(options: ReadOptions) -> None:
    """Raise `TypeError` for an unknown key and `InputError` for an invalid value."""
    if unknown_keys := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown_keys)!r}")
    for name, choices in _CHOICES.items():
        if (value := options.get(name)) not in (None, *choices):
            expected = format_list((f'"{choice}"' for choice in choices), "or")
            raise InputError(f"{format_option(name)} must be {expected}, not {value!r}.")
    try:
        "a".encode(options.get("encoding") or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"{format_option('encoding', options['encoding'])} is not a known text encoding. "
            "Pass a codec name such as cp1251 or gbk."
        ) from None
