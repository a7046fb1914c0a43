from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from benchmarks.simulations.leads import evaluate_table
from benchmarks.simulations.slice_tables import add_predictions
from tests.slices.tables import find_lead_columns, get_finding, make_biased_shop_table


def test_screening_excludes_roles_identifiers_derived_columns_and_leaks(rng):
    error = pl.col("actual") - pl.col("predicted")
    table = make_biased_shop_table(rng).sort("shop").with_row_index("n")
    table = table.with_columns(
        ticket="T" + pl.col("n").cast(pl.String),
        misc=error.round(2),
        final=pl.col("actual").round(2),
        importance=error.abs().sqrt(),
        baseline=pl.col("actual") + rng.normal(size=4000),
    )
    report = evaluate_table(table, sample_weight="importance", against="baseline")
    assert [lead.columns for lead in report.leads] == [("shop",)]
    assert report.search.columns == ("amount0", "brand1", "stamp2", "shop")
    expected = {"n": "identifier", "ticket": "identifier", "misc": "derived", "final": "leak"}
    assert report.search.exclusions == expected
    assert get_finding(report, "leak").columns == ("final",)


def test_screening_keeps_counter_declared_as_time(rng):
    step = np.arange(3000)
    table = add_predictions(rng, pl.DataFrame({"step": step}), rng.normal(size=3000) + step / 1500)
    assert find_lead_columns(table, time="step") == [("step",)]


def cycle_values(*values, dtype=None):
    return lambda row_count: pl.Series(values, dtype=dtype).gather(
        np.arange(row_count) % len(values)
    )


UNUSUAL_COLUMNS = {
    "null": cycle_values(None),
    "null numbers": cycle_values(None, dtype=pl.Float64),
    "null dates": cycle_values(None, dtype=pl.Date),
    "blank": cycle_values("", " ", None),
    "constant": cycle_values(7),
    "constant text": cycle_values("all the same"),
    "constant or null": cycle_values(7, None),
    "lists": cycle_values([1], [1, 2], None),
    "structs": cycle_values({"a": 1}, {"a": 2}),
    "bytes": cycle_values(b"\xff", b"a"),
    "not finite": cycle_values(np.inf, -np.inf, np.nan, 1.0),
    "huge": cycle_values(1.7e308, -1.7e308, 0.0, 1e300),
    "many huge": lambda row_count: pl.Series(np.linspace(-1, 1, row_count) * 1.7e308),
    "tiny": lambda row_count: pl.Series(np.arange(row_count) % 97 * 5e-324),
    "close": lambda row_count: pl.Series(1e15 + np.arange(row_count) % 97 / 8),
    "wide integers": cycle_values(2**64 - 1, 0, 2**63, dtype=pl.UInt64),
    "decimals": cycle_values(Decimal("1.50"), Decimal("2.25"), None),
    "extreme dates": cycle_values(date(1, 1, 1), date(9999, 12, 31), date(2024, 2, 29)),
    "last moment": cycle_values(datetime.max, datetime.min, datetime(2024, 1, 1)),
    "beyond year 9999": lambda row_count: pl.Series(np.arange(row_count) % 97 * 500_000).cast(
        pl.Date
    ),
    "zoned": lambda row_count: cycle_values(datetime(2024, 1, 1), datetime(2024, 7, 1, 5))(
        row_count
    ).dt.replace_time_zone("Asia/Tokyo"),
    "durations": cycle_values(timedelta(0), timedelta(days=3), None),
    "times": cycle_values(time(1), time(23, 59)),
    "categorical": cycle_values("a", "b", None, dtype=pl.Categorical),
    "markup": cycle_values("(a+ [b", "İstanbul \\ ß", "^.*$", "日本 語", "the a"),
    "long": cycle_values("word " * 3000, "other " * 3000, "a b"),
}
# These are constant, or nested and therefore not searched.
UNINFORMATIVE_COLUMNS = {
    "null", "null numbers", "null dates", "blank", "constant", "constant text", "lists", "structs",
}  # fmt: skip


@pytest.mark.parametrize("name", UNUSUAL_COLUMNS)
@pytest.mark.parametrize("row_count", [4, 600])
def test_unusual_column_does_not_affect_leads(rng, name, row_count):
    table = make_biased_shop_table(rng, row_count)
    table = table.select("actual", "predicted", "shop", unusual=UNUSUAL_COLUMNS[name](row_count))
    assert find_lead_columns(table) == ([("shop",)] if row_count > 4 else [])


@pytest.mark.parametrize("name", UNUSUAL_COLUMNS)
def test_unusual_column_is_lead_if_it_determines_error(rng, name):
    column = UNUSUAL_COLUMNS[name](600)
    has_levels = name not in UNINFORMATIVE_COLUMNS
    # The rows that equal the first or, among many distinct values, those at or below the median.
    mask = np.arange(600) % 12 == 2
    if has_levels and column.n_unique() > 10:
        mask = (column.rank() <= 300).to_numpy()
    elif has_levels:
        mask = column.eq_missing(column.head(1)).to_numpy()
    table = add_predictions(
        rng, pl.DataFrame({"unusual": column}), rng.normal(size=600) + 50 * mask
    )
    assert find_lead_columns(table)[:1] == ([("unusual",)] if has_levels else [])


@pytest.mark.parametrize("name", UNUSUAL_COLUMNS)
def test_unusual_column_in_worst_row_is_serializable(rng, name):
    table = pl.DataFrame({"unusual": UNUSUAL_COLUMNS[name](4)})
    report = evaluate_table(add_predictions(rng, table, np.array([1.0, -1.0, 50.0, 2.0])))
    assert report.to_dict()["worst"][0]["error"] == pytest.approx(50)


def test_column_that_sometimes_equals_actual_is_searched(rng):
    start, week = rng.normal(25, 3, 2000), rng.integers(0, 12, 2000)
    growth = week * rng.normal(1, 0.1, 2000)
    table = pl.DataFrame({"actual": start + growth, "predicted": 25.0 + week, "start": start})
    assert find_lead_columns(table)[0] == ("start",)
