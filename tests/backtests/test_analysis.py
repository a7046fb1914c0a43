"""Verdicts, rankings, gates and named series, on a real backtest and on simulated ones."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import offby
from benchmarks.simulations import backtests
from offby.statistics.overlap import Windows
from tests.backtests.tables import SEASON, load_housing_backtest, load_housing_series


def evaluate_housing(model, table=None, **options):
    table = load_housing_backtest() if table is None else table
    history = load_housing_series()
    return offby.evaluate(
        "y", model, data=table, history=history, season=SEASON, leads=False, **options
    )


def test_naive_forecast_loses_to_seasonal_naive():
    report = evaluate_housing("Last")
    # From utilsforecast 0.2.17, on the history up to the first cutoff.
    expected = {"mase": 2.2279941273511947, "rmsse": 2.1406546288453354}
    assert report.scores.metrics == pytest.approx(expected, rel=1e-12)
    verdicts = {each.against: each.verdict for each in report.comparisons}
    assert verdicts == {"naive": "unclear", "seasonal_naive": "worse"}
    assert report.evaluation.backtest.wins["seasonal_naive"] == (0, 26, 26)
    assert "seasonal_naive" in report.verdict
    assert "mean" not in report.verdict


def test_gate_uses_naive_forecasts_by_default_or_by_name():
    report = evaluate_housing("Last")
    assert [check.passed for check in offby.check(report).checks] == [True, False]
    assert offby.check(report, max_mase=2.3).passed
    assert not offby.check(report, max_mase=2.2).passed
    assert not offby.check(report, must_beat="naive").passed
    assert offby.check(evaluate_housing("Seasonal"), must_beat="naive").passed
    assert not offby.check(evaluate_housing("Last", against="seasonal_naive"), max_mase=3).passed


def test_compare_command_ranks_models_without_flags(run_cli, tmp_path):
    table = load_housing_backtest()
    bounds = {"Last-lo-80": table["Last"] - 50, "Last-hi-80": table["Last"] + 50, "note": "text"}
    table.assign(**bounds).to_csv(tmp_path / "cv.csv", index=False)
    record = json.loads(run_cli("compare", "cv.csv", "--json").stdout)
    ranking = {model["name"]: model["tied_with_best"] for model in record["ranking"]}
    assert (set(ranking), list(ranking)[-1], ranking["Last"]) == (
        {"Last", "Seasonal", "Growth"},
        "Last",
        False,
    )
    horizons = (table["ds"].dt.month - table["cutoff"].dt.month) % 12
    for key, groups in (("horizons", horizons), ("series", table["unique_id"])):
        expected = (table["y"] - table["Last"]).abs().groupby(groups).mean()
        maes = [
            m["scores"]["mae"]
            for each in record[key]
            for m in each["models"]
            if m["name"] == "Last"
        ]
        assert maes == pytest.approx(list(expected))


def test_doubled_small_series_is_named():
    table = load_housing_backtest()
    smallest = table.groupby("unique_id")["y"].mean().idxmin()
    doubled = table.assign(Growth=table["Growth"] * (1 + (table["unique_id"] == smallest)))
    report = evaluate_housing("Growth", doubled)
    assert [each.values["labels"] for each in report.findings] == [[smallest]]
    result = report.evaluation.backtest
    assert result.worst_by_scale["series"][0] == smallest
    assert result.worst_by_amount["series"][0] in ("Houston", "Dallas")
    rows = result.worst_forecasts.filter(series=smallest)
    assert rows["time"].to_list() == list(table[table["unique_id"] == smallest]["ds"])
    assert evaluate_housing("Growth").findings == ()


def test_verdict_is_scale_free():
    table, history = backtests.sample_complementary_models(
        np.random.default_rng(0), is_stationary=True
    )
    is_largest = pl.col("unique_id") >= backtests.SERIES_COUNT - 3
    factor = pl.when(is_largest).then(0.1).otherwise(2)
    table = table.with_columns(b=pl.col("y") + factor * (pl.col("a") - pl.col("y")))
    board = offby.compare_models(data=table, history=history)
    assert (board.primary_metric, board.best) == ("mase", "a")
    assert board.result.backtest.wins["b"] == (17, 3, 20)
    assert offby.compare_models(data=table, metrics="mae").best == "b"


def test_intermittent_demand_is_decided_by_squared_error():
    rng = np.random.default_rng(0)
    demand = rng.poisson(0.3, (backtests.SERIES_COUNT, 200)) - 100
    table, history = backtests.build_tables(demand, np.ones(len(demand)), zero=-100, rate=-99.7)
    board = offby.compare_models(data=table, history=history)
    assert (board.primary_metric, board.best) == ("rmsse", "rate")


@pytest.mark.parametrize("cutoff_count", [1, 3])
def test_few_cutoffs_give_no_verdict(cutoff_count):
    table = load_housing_backtest()
    report = evaluate_housing(
        "Last", table[table["cutoff"].isin(table["cutoff"].unique()[:cutoff_count])]
    )
    assert {(each.verdict, each.testable) for each in report.comparisons} == {("unclear", False)}
    assert "cannot show" in " ".join(repr(report).split())


def test_interval_uses_blocks_of_cutoffs_and_their_overlap():
    table, _ = backtests.sample_naive_forecasts(np.random.default_rng(0), 0.5, backtests.SIZES)
    errors = table.group_by(pl.col("cutoff").rank("dense").sub(1) // 4).agg(
        (pl.col("y") - pl.col("a")).mean()
    )["y"]
    # The sums of squares of the number of windows that contain each step: in all, and in a block.
    total, block = 19 * 36 + 2 * 55, 3 * 16 + 2 * 14
    factor = np.sqrt(total / ((6 * block - total / 6) * 6 / 5))
    margin = stats.t.ppf(0.975, 5) * factor * stats.sem(errors)
    interval = offby.evaluate(data=table, leads=False).intervals["bias"]
    assert interval == pytest.approx((errors.mean() - margin, errors.mean() + margin))


def test_disjoint_windows_need_no_correction():
    starts = np.arange(0, 70, 7)
    assert Windows(starts, starts + 7).compute_overlap_factor(np.arange(10) // 3) == 1


def test_extreme_value_in_several_windows_is_no_sentinel():
    table, _ = backtests.sample_naive_forecasts(np.random.default_rng(9), 0.5, backtests.SIZES)
    assert offby.evaluate(data=table, leads=False).findings == ()


def test_noise_has_no_confirmed_lead():
    sizes = np.ones(backtests.SERIES_COUNT)
    assert not backtests.has_confirmed_lead(0, sizes, np.random.default_rng(0))
