"""Column views and predicates in words."""

import math

from offby.formatting import format_list, quote_text
from offby.io.parsing.views import CALENDAR_COMPONENTS, ColumnView
from offby.slices.predicates import Condition, ContainsPhrase, InRange, IsIn, Predicate


def format_view_name(view: ColumnView) -> str:
    """Return a name such as "price" or "the month of sold"."""
    if view.component in CALENDAR_COMPONENTS:
        return f"the {view.component} of {view.column}"
    return view.column


def format_predicate(predicate: Predicate) -> str:
    """Return a clause such as 'shop is "north" and age is 3 or more'."""
    return " and ".join(map(format_condition, predicate.conditions))


def format_condition(condition: Condition) -> str:
    """Return a clause such as "age is 3 or more"."""
    view = condition.view
    if isinstance(condition, InRange):
        return f"{format_view_name(view)} is {format_range(condition)}"
    if isinstance(condition, IsIn):
        return f"{view.column} is {format_list(map(quote_text, condition.labels), 'or')}"
    if isinstance(condition, ContainsPhrase):
        verb = "mention" if view.column.endswith("s") else "mentions"
        return f"{view.column} {verb} {quote_text(condition.phrase)}"
    return f"{view.column} is missing"


def format_range(condition: InRange) -> str:
    """Return a phrase such as "3 or more", with inclusive bounds if the values are discrete."""
    view, low, high = condition.view, condition.low, condition.high
    format_value = view.format_value
    above, below, under = (
        ("later", "earlier", "before") if view.is_time else ("more", "less", "under")
    )
    first, last = low, None
    if condition.is_integer and high < math.inf:
        last = float(math.ceil(high) - 1)
    if levels := [level for level in condition.levels if low <= level < high]:
        first, last = levels[0], levels[-1]
    if (low, high) == (-math.inf, math.inf):
        return "given"
    if condition.is_point and not view.is_time:
        return f"exactly {format_value(low)}"
    if first == last:
        return format_value(first)
    is_bounded = math.isfinite(low) and math.isfinite(high)
    if last is not None and (is_bounded or view.component != "value"):
        return f"{format_value(first)} to {format_value(last)}"
    if high == math.inf:
        return f"{format_value(first)} or {above}"
    if low > -math.inf:
        return f"{format_value(first)} to just {under} {format_value(high)}"
    return f"{under} {format_value(high)}" if last is None else f"{format_value(last)} or {below}"
