"""A segment with wrong inputs is ranked by its excess squared error. Natural scatter is not."""

import numpy as np
import polars as pl
import pytest

import offby
from benchmarks.simulations.slice_tables import sample_labels

ROW_COUNT = 4000


def make_table(rng):
    """A model of `size` that misses a small effect of `brand`."""
    size, brand = rng.normal(50, 3, ROW_COUNT), sample_labels(rng, ROW_COUNT, 4)
    actual = size + 0.6 * (brand == "v1").to_numpy() + rng.normal(size=ROW_COUNT)
    shop = sample_labels(rng, ROW_COUNT, 20)
    return pl.DataFrame(
        {"actual": actual, "predicted": size, "size": size, "brand": brand, "shop": shop}
    )


def compute_excess_share(table, mask):
    squares = (table["actual"] - table["predicted"]).to_numpy() ** 2
    return 1 - squares[~mask].mean() / squares.mean()


def shuffle_input(rng, table):
    """Return the table with the sizes of other rows in one shop, and the mask of that shop."""
    mask = (table["shop"] == "v7").to_numpy()
    size = np.where(mask, rng.permutation(table["size"]), table["size"])
    return table.with_columns(size=size, predicted=size), mask


def test_extreme_row_adds_no_lead_beside_corrupt_segment(rng):
    table, mask = shuffle_input(rng, make_table(rng))
    table[int(mask.argmin()), "actual"] = 1e7
    assert [lead.columns for lead in offby.evaluate(data=table).leads] == [("shop",), ("brand",)]


def test_segment_with_shuffled_input_outranks_smaller_shift(rng):
    table, mask = shuffle_input(rng, make_table(rng))
    report = offby.evaluate(data=table)
    first, second = report.leads
    assert report.search.covered == pytest.approx(first.gain + second.gain)
    assert (first.where, first.kind, first.corruption) == ('shop is "v7"', "scatter", "decoupled")
    assert first.gain == pytest.approx(compute_excess_share(table, mask), abs=0.03)
    assert "hardly follow the actual values" in first.text
    assert (second.columns, second.corruption) == (("brand",), None)


@pytest.mark.parametrize("value", [0, -999])
def test_placeholder_is_found_without_shift_in_mean_error(rng, value):
    mask = rng.random(ROW_COUNT) < 0.04
    table = make_table(rng)
    table = table.with_columns(
        size=np.where(mask, value, 2 * table["size"]),
        predicted=np.where(mask, rng.normal(50, 0.1, ROW_COUNT), table["predicted"]),
    )
    lead = offby.evaluate(data=table).to_dict()["leads"][0]
    assert (lead["corruption"], lead["rows"]) == ("placeholder", mask.sum())
    assert lead["conditions"] == [
        {"column": "size", "component": "value", "operator": "equals", "value": value}
    ]
    assert lead["gain"] == pytest.approx(compute_excess_share(table, mask), abs=0.03)


@pytest.mark.parametrize("column", ["shop", "door_count"])
def test_natural_scatter_is_not_corruption(rng, column):
    table = make_table(rng).with_columns(door_count=rng.integers(0, 8, ROW_COUNT))
    mask = (table[column] == {"shop": "v7", "door_count": 0}[column]).to_numpy()
    table = table.with_columns(pl.col("actual") + 3 * mask * rng.normal(size=ROW_COUNT))
    lead = offby.evaluate(data=table).leads[-1]
    assert (lead.columns, lead.kind, lead.gain, lead.corruption) == ((column,), "scatter", 0, None)


@pytest.mark.parametrize(("width", "expected"), [(0.1, "isolated"), (4, None)])
def test_scatter_at_one_value_is_corruption_unless_adjacent_values_share_it(rng, width, expected):
    day = rng.integers(1, 29, ROW_COUNT)
    noise = 3 * np.exp(-(((day - 17) / width) ** 2)) * rng.normal(size=ROW_COUNT)
    table = make_table(rng).with_columns(pl.col("actual") + noise, day=day)
    [lead] = [each for each in offby.evaluate(data=table).leads if each.columns == ("day",)]
    assert (lead.kind, lead.corruption) == ("scatter", expected)
    expected_gain = compute_excess_share(table, day == 17) if expected else 0
    assert lead.gain == pytest.approx(expected_gain, abs=0.03)


def test_isolated_date_is_named(rng):
    date = np.datetime64("2024-03-01") + rng.integers(0, 45, ROW_COUNT)
    noise = 4 * (date == np.datetime64("2024-03-20")) * rng.normal(size=ROW_COUNT)
    table = make_table(rng).with_columns(pl.col("actual") + noise, date=date)
    lead = offby.evaluate(data=table).leads[0]
    assert (lead.where, lead.corruption) == ("date is 2024-03-20", "isolated")
