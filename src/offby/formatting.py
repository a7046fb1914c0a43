"""Format numbers, counts and lists for reports and error messages."""

import math
from collections.abc import Iterable

UNDEFINED = "undefined"


def format_number(value: float, digits: int = 3) -> str:
    """Format `value` with `digits` significant digits, and every digit of the integer part.

    >>> [format_number(value) for value in (76.5, 18005.0, -1.330744, 0.00001234)]
    ['76.5', '18,005', '-1.33', '1.23e-05']
    """
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "out of range"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_distinguishable(value: float, difference: float) -> str:
    """Format `value` with enough digits to distinguish it from ``value + difference``.

    >>> format_distinguishable(1.23456, 0.002), format_distinguishable(737.0, 267.0)
    ('1.2346', '737')
    """
    if not (value and difference and math.isfinite(value) and math.isfinite(difference)):
        return format_number(value)
    extra_digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(difference)))
    return format_number(value, min(17, max(3, extra_digits + 2)))


def format_r2(value: float) -> str:
    """Format an R² without rounding it up to 1.

    >>> format_r2(0.972792), format_r2(0.999962)
    ('0.973', '0.99996')
    """
    if 0.999 < value < 1:
        return format_number(value, -math.floor(math.log10(1 - value)))
    return format_number(value)


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage without rounding it to 0% or 100%.

    >>> [format_percent(fraction) for fraction in (0.9899, 0.0432, 0.9999, 0.00001)]
    ['99%', '4.3%', '>99%', '<0.1%']
    """
    if not math.isfinite(fraction):
        return format_number(fraction)
    if 0.995 <= fraction < 1 - 1e-12:
        return ">99%"
    if 0 < fraction < 0.001:
        return "<0.1%"
    return f"{format_number(100 * fraction, 2)}%"


def format_count(count: float, noun: str = "row") -> str:
    """Format `count` with the singular or plural of `noun`.

    >>> format_count(1), format_count(1204)
    ('1 row', '1,204 rows')
    """
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def truncate_text(text: str, width: int = 60) -> str:
    """Truncate `text` to `width` characters, ending in an ellipsis."""
    return text if len(text) <= width else text[: width - 1] + "…"


def quote_text(value: object) -> str:
    """Truncate a user's column name or cell, and enclose it in double quotes."""
    return f'"{truncate_text(str(value))}"'


def format_list(items: Iterable[str], conjunction: str = "and", max_items: int = 8) -> str:
    """Join `items` with commas and a final `conjunction`.

    >>> format_list("abc"), format_list("abcd", max_items=2)
    ('a, b and c', 'a, b and 2 more')
    """
    parts = list(items)
    if len(parts) > max_items:
        parts = [*parts[:max_items], f"{len(parts) - max_items:,} more"]
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}"


def format_error(error: float) -> str:
    """Format actual − predicted as a magnitude and the direction of the prediction.

    >>> format_error(-267.0), format_error(9.0)
    ('267 too high', '9 too low')
    """
    return f"{format_number(abs(error))} too {'high' if error < 0 else 'low'}"
