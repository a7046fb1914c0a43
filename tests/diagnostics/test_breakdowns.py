import numpy as np
import polars as pl
import pytest

import offby

ROW_COUNT = 900
RNG = np.random.default_rng(0)
ACTUAL = RNG.uniform(20, 80, ROW_COUNT)
TABLE = pl.DataFrame(
    {
        "y": ACTUAL,
        "p": ACTUAL + RNG.normal(size=ROW_COUNT),
        "b": ACTUAL + 2 * RNG.normal(size=ROW_COUNT),
        "g": np.arange(ROW_COUNT) % 3,
        "w": RNG.exponential(size=ROW_COUNT),
        "shop": RNG.integers(0, 40, ROW_COUNT),
        "size": RNG.lognormal(size=ROW_COUNT),
        "t": np.arange(ROW_COUNT),
    }
)


def evaluate_table(table=TABLE, **options):
    return offby.evaluate("y", "p", data=table, leads=False, **options)


@pytest.mark.parametrize("options", [{}, {"sample_weight": "w"}, {"group": "shop"}], ids=str)
def test_group_results_equal_those_of_its_rows_alone(options):
    options |= {"metrics": ["wape", "r2", "within:1", "bias"], "against": "b"}
    groups = evaluate_table(by="g", **options).to_dict()["groups"]
    for group, rows in zip(groups, TABLE.partition_by("g"), strict=True):
        expected = evaluate_table(rows, **options)
        assert group["metrics"] == pytest.approx(expected.scores.metrics)
        for name, interval in group["intervals"].items():
            assert interval == pytest.approx(expected.intervals[name]), name
        assert (group["best"], group["is_clear"]) == ("p", True)
        assert group["models"][1]["metrics"] == pytest.approx(
            expected.comparisons[0].scores.metrics
        )


def test_group_without_weight_has_no_interval_and_passes():
    options = {"against": "b", "metrics": ["within:1", "median_ae"], "sample_weight": "g"}
    report = evaluate_table(by="g", **options)
    assert set(map(tuple, report.to_dict()["groups"][0]["intervals"].values())) == {(None, None)}
    assert offby.check(report)


def test_groups_table_has_every_model_and_interval():
    table = evaluate_table(by="g", against="b", metrics="mape").groups_table()
    expected = TABLE.group_by("g").agg((pl.col("b") / pl.col("y") - 1).abs().mean()).sort("g")
    assert table["mape_b"].to_list() == pytest.approx(expected["b"].to_list())
    assert ((table["mape_low"] < table["mape"]) & (table["mape"] < table["mape_high"])).all()
    assert table["best"].to_list() == ["p"] * 3


def test_periods_have_named_metrics_and_winner():
    periods = evaluate_table(time="t", against="b", metrics="median_ae").to_dict()["periods"]
    for period, rows in zip(periods, TABLE.iter_slices(75), strict=True):
        assert period["metrics"]["median_ae"] == pytest.approx(
            (rows["y"] - rows["p"]).abs().median()
        )
        assert (
            period["intervals"]["mae"][0] < period["scores"]["mae"] < period["intervals"]["mae"][1]
        )
        assert period["best"] == "p"


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String])
def test_number_with_many_values_is_binned_as_labeled(dtype):
    report = evaluate_table(TABLE.with_columns(pl.col("size").cast(dtype)), by="size")
    labels = report.groups["size"].to_list()
    edges = [float(label.split()[0]) for label in labels[1:]]
    expected_counts = np.histogram(TABLE["size"], [0, *edges, np.inf])[0].tolist()
    assert report.groups["n"].to_list() == expected_counts == pytest.approx([90] * 10, rel=0.2)
    assert report.evaluation.grouping.binned_columns == ("size",)


@pytest.mark.parametrize(
    ("name", "values", "group_count"),
    [
        ("shop", np.arange(ROW_COUNT) % 90, 90),
        ("customer_id", np.arange(ROW_COUNT) % 300, 300),
        ("rating", np.arange(ROW_COUNT) % 9 / 2, 9),
        ("area", np.arange(ROW_COUNT) * 7, 10),
        ("discount", np.where(np.arange(ROW_COUNT) % 15, 0, ACTUAL), 2),
    ],
)
def test_only_quantities_are_binned(name, values, group_count):
    report = evaluate_table(TABLE.with_columns(pl.Series(name, values)), by=name)
    assert len(report.groups) == group_count


def test_binning_keeps_missing_and_unparsed_cells_apart():
    cells = pl.Series("size", [None, "large", *map(str, TABLE["size"][2:])])
    groups = evaluate_table(TABLE.with_columns(cells), by="size").groups
    assert groups["size", "n"].tail(2).rows() == [("(not a number)", 1), (None, 1)]
