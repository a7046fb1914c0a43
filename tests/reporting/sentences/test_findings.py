import pytest

from offby.metrics.scores import Scores
from offby.reporting.sentences.findings import FINDING_FORMATTERS, format_leak
from offby.results import Finding, ScoredRow
from offby.statistics.leakage import Leak

ROWS = tuple(ScoredRow(name, 470, 737, -267) for name in "JKL")
OUTLIERS = {"share": 0.99, "remainder": Scores(3, 0, 13, 244, 15.6, 0.973, -7, 25)}


@pytest.mark.parametrize(
    ("code", "values", "expected"),
    [
        ("bias", {"bias": -3, "share": 0.4}, "3 too high on average"),
        ("bias", {"bias": 3, "share": 0.4}, "3 too low on average"),
        ("bias", {"bias": -5.1, "share": 1}, "always 5.1 too high"),
        ("slope", {"slope": 1.5}, "too timid: when they rise by 1, price rises by 1.5"),
        ("slope", {"slope": -1}, "too extreme: when they rise by 1, price falls by 1"),
        ("suspiciously_perfect", {"is_exact": True}, "every one is exactly right"),
        ("suspiciously_perfect", {"is_exact": False, "r2": 0.999996}, "R² is 0.999996"),
        ("too_few_rows", {"cause": "rows", "count": 29}, "29 rows are too few"),
        ("too_few_rows", {"cause": "weights", "count": 4}, "the worth of 4 rows"),
        ("too_few_rows", {"cause": "clusters", "count": 3}, "3 independent units"),
        ("r2_undefined", {"row_count": 9}, "price is the same in every row"),
        ("r2_undefined", {"row_count": 1}, "there is only one row"),
        (
            "other_scale",
            {"transform": "unit", "factor": 1000, "corrected_mae": 3.2},
            "multiply them by about 1,000, and the average miss falls to about 3.2",
        ),
        (
            "error_grows",
            {"bottom_mae": 2, "top_mae": 5, "allows_logarithm": True},
            "model the logarithm of price",
        ),
        (
            "few_rows_carry_error",
            OUTLIERS | {"row_count": 1, "examples": ROWS[:1]},
            "One row, J, carries 99% of the squared error: predicted 737, actual 470",
        ),
        (
            "few_rows_carry_error",
            OUTLIERS | {"row_count": 20, "examples": ROWS},
            "20 rows carry 99% of the squared error (the worst are J, K and L)",
        ),
    ],
)
def test_finding_text(code, values, expected):
    assert expected in FINDING_FORMATTERS[code](Finding(code, "warning", ("price",), values))


@pytest.mark.parametrize(
    ("leak", "expected"),
    [
        (Leak("copy", ("final",), "y", 0.3), "final equals y on 30% of rows"),
        (Leak("multiple", ("cents",), "y", factor=0.01), "cents times 0.01 equals y"),
        (Leak("sum", tuple("abc"), "y", signs=(1, 1, -1)), "a + b - c equals y on 100% of rows"),
        (
            Leak("product", tuple("abc"), "y", signs=(1, 1, -1)),
            "a × b / c equals y on 100% of rows",
        ),
    ],
)
def test_leak_text(leak, expected):
    assert format_leak(leak) == expected
