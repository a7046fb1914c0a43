"""Number formats of the lesson's text. They match formatting.js, which formats the figures."""

from collections.abc import Mapping

from offby.formatting import format_number


def _add_sign(value: float, magnitude: str) -> str:
    return f"−{magnitude}" if value < 0 else magnitude


def format_euros(value: float) -> str:
    """Format `value` as an amount in euros.

    >>> format_euros(76.5), format_euros(-25)
    ('€76.5', '−€25')
    """
    return _add_sign(value, f"€{format_number(abs(value))}")


def format_rounded_r2(value: float) -> str:
    """Format an R² with two decimals.

    >>> format_rounded_r2(0.972792), format_rounded_r2(-1.330744)
    ('0.97', '−1.33')
    """
    return _add_sign(value, f"{abs(value):.2f}")


def format_equation(line: Mapping[str, float]) -> str:
    """Format a `line` with a negative slope.

    >>> format_equation({"intercept": 961, "slope": -112})
    'price = 961 − 112 × age'
    """
    return f"price = {format_number(line['intercept'])} − {format_number(-line['slope'])} × age"
