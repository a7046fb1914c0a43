"""Infer the order of a column's date fields: 13/01/2024 determines it, and 01/02/2024 does not."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

import polars as pl

from offby.errors import format_option
from offby.formatting import format_list, quote_text
from offby.io.parsing.dates import (
    AMBIGUOUS_YEARS,
    MONTH_NAME_PATTERN,
    DateOrder,
    insert_delimiters,
    parse_dates,
)

_ORDERED_DATE = r"^([0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{2}){1,2})(?:$|[ T])"
_NAMED_MONTH_DATE = rf"^([0-9]{{1,2}}[- ]{MONTH_NAME_PATTERN}[- ][0-9]{{2}})(?:$|[ T])"
_MIN_DAYS_PER_MONTH = 28


class DateInference(NamedTuple):
    """The order of the fields, if any cell needs one, and an error message if it is ambiguous.

    `is_certain` is False if further cells of the same column could change the result.
    """

    order: DateOrder | None = None
    ambiguity: str | None = None
    is_certain: bool = True


def infer_date_order(
    cell_batches: Iterable[pl.Series], order: DateOrder | None = None
) -> DateInference:
    """Select the order under which most distinct dates of one text column are valid.

    If `order` is given, only the century can be ambiguous.

    >>> infer_date_order([pl.Series(["01/02/2024"]), pl.Series(["01/13/2024"])]).order
    'month-first'
    """
    dates = pl.Series(dtype=pl.String)
    for batch in cell_batches:
        cells = insert_delimiters(batch.unique())
        parts = cells.str.extract(_ORDERED_DATE).fill_null(cells.str.extract(_NAMED_MONTH_DATE))
        dates = parts.drop_nulls().append(dates).unique().sort().alias(batch.name)
    inference = DateInference(order)
    if order is None and len(ordered := dates.filter(dates.str.contains(_ORDERED_DATE))):
        inference = _compare_orders(ordered)
    return inference._replace(
        ambiguity=inference.ambiguity or _check_century(dates, inference.order)
    )


def _compare_orders(dates: pl.Series) -> DateInference:
    values: dict[DateOrder, pl.Series] = {
        order: parse_dates(dates, order, allow_ambiguous_years=True)
        for order in get_args(DateOrder)
    }
    max_count = max(parsed.count() for parsed in values.values())
    orders = [order for order, parsed in values.items() if parsed.count() == max_count]
    if len(orders) > 1 and "year-first" in orders and _is_year_last(dates):
        orders.remove("year-first")
    # Locales that delimit dates with periods never put the month first.
    if orders[:2] == ["day-first", "month-first"] and dates.str.contains(r"\.").all():
        orders.remove("month-first")
    differs = pl.select(pl.any_horizontal(values[orders[0]] != values[other] for other in orders))
    examples = dates.filter(differs.to_series())
    if examples.is_empty():
        return DateInference(orders[0], is_certain=len(orders) == 1)
    ambiguity = (
        f"column {quote_text(dates.name)} holds dates such as {quote_text(examples[0])}, and no "
        "cell determines the order of day, month and year.\n"
        f"Pass {format_list((format_option('dates', order) for order in orders), 'or')}."
    )
    return DateInference(orders[0], ambiguity, is_certain=False)


def _is_year_last(dates: pl.Series) -> bool:
    """Return whether dates such as 13/01/24, which could start with the year, end with it.

    Days and months vary more than years do. A leading year is common with hyphens, and a constant
    last field may be the day of monthly data, so then the first field must take every day's value.
    """
    first, middle, last = (dates.str.extract(part) for part in (r"^(\d+)", r"\D(\d+)", r"(\d+)$"))
    is_monthly = last.n_unique() == 1 and (last[0] == "01" or middle.n_unique() > first.n_unique())
    is_doubtful = dates.str.contains("-").any() or is_monthly
    min_count = _MIN_DAYS_PER_MONTH if is_doubtful else last.n_unique()
    is_unpadded = (first.str.len_bytes() == 1).any()
    return is_unpadded or first.n_unique() >= min_count


def _check_century(dates: pl.Series, order: DateOrder | None) -> str | None:
    """Return an error message if a two-digit year could be in either century."""
    is_valid = parse_dates(dates, order, allow_ambiguous_years=True).is_not_null()
    examples = dates.filter(is_valid & parse_dates(dates, order).is_null())
    if examples.is_empty():
        return None
    return (
        f"column {quote_text(dates.name)} holds dates such as {quote_text(examples[0])}, and a "
        f"year from {AMBIGUOUS_YEARS[0]} to {AMBIGUOUS_YEARS[1]} could be in either century.\n"
        "Write the years with four digits."
    )
