"""Recognition, validation, horizons, scales and naive forecasts."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby.backtests import observations
from offby.backtests.extents import ExtentAccumulator
from tests.backtests.tables import (
    HORIZON,
    build_backtest,
    forecast_last,
    forecast_seasonal,
    generate_series,
)

SERIES = generate_series()
TABLE = build_backtest(SERIES, 8, model=lambda values, _: values[-3:].mean())
evaluate_backtest = partial(offby.evaluate, leads=False)


def compute_expected_scores(table, history, season):
    """Return MASE and RMSSE by series, scaled on the history up to each one's first cutoff."""
    scores = {}
    for label, rows in table.groupby("unique_id"):
        values = history[(history["unique_id"] == label) & (history["ds"] <= rows["cutoff"].min())]
        changes, errors = values["y"].diff(season).dropna(), rows["y"] - rows["model"]
        scores[label] = (
            errors.abs().mean() / changes.abs().mean(),
            np.sqrt((errors**2).mean() / (changes**2).mean()),
        )
    return np.array(list(scores.values()))


@pytest.mark.parametrize("season", [1, 12])
@pytest.mark.parametrize("chunk_size", [50, 1 << 19])
def test_scaled_errors_ignore_row_order_and_later_history(season, chunk_size, monkeypatch):
    monkeypatch.setattr(observations, "_CHUNK_SIZE", chunk_size)
    table = TABLE.iloc[2 * HORIZON :]  # the first series starts two cutoffs later
    shuffled, history = (each.sample(frac=1, random_state=0) for each in (table, SERIES))
    report = evaluate_backtest(data=shuffled, history=history, season=season)
    expected = compute_expected_scores(table, SERIES, season)
    np.testing.assert_allclose(report.series_table()["mase", "rmsse"], expected, rtol=1e-12)
    assert list(report.scores.metrics.values()) == pytest.approx(expected.mean(axis=0), rel=1e-12)


def test_score_and_score_by_compute_mase():
    options = {"data": TABLE, "history": SERIES, "metrics": "mase"}
    expected = compute_expected_scores(TABLE, SERIES, 1)[:, 0]
    assert offby.score(**options).metrics["mase"] == pytest.approx(expected.mean())
    np.testing.assert_allclose(offby.score_by(by="unique_id", **options)["mase"], expected)


def test_undefined_scales_are_counted_and_excluded():
    series = generate_series(sizes=(1, 2, 3, 4))
    table = build_backtest(series, 8, model=forecast_last)
    history = series.assign(y=series["y"].where(series["unique_id"] != "s0", 7.0))
    history = history[history["unique_id"] != "s1"]
    history = history[(history["unique_id"] != "s2") | (history["ds"] >= table["cutoff"].min())]
    record = evaluate_backtest(data=table, history=history).to_dict()
    assert record["backtest"]["undefined_series"] == {"too_short": 2, "constant": 1}
    expected = compute_expected_scores(table[table["unique_id"] == "s3"], series, 1)[0, 0]
    assert [each["mase"] for each in record["series"]] == [None] * 3 + [pytest.approx(expected)]
    assert record["metrics"]["mase"] == pytest.approx(expected)
    assert len(record["notes"]) == 1


def test_history_gap_is_skipped_and_counted():
    history = SERIES.assign(y=SERIES["y"].mask(SERIES.index == 5))
    report = evaluate_backtest(data=TABLE, history=history)
    expected = compute_expected_scores(TABLE, history, 1)[:, 0].mean()
    assert report.scores.metrics["mase"] == pytest.approx(expected)
    assert [note.code for note in report.evaluation.notes] == ["history_gaps"]


@pytest.mark.parametrize("season", [4, 12])
@pytest.mark.parametrize("frequency", ["ME", "B", "h"])
def test_naive_forecasts_use_only_values_known_at_cutoff(frequency, season):
    series = generate_series(frequency=frequency)
    seasonal = partial(forecast_seasonal, season=season)
    table = build_backtest(series, 8, naive=forecast_last, seasonal_naive=seasonal)
    data = table[["unique_id", "ds", "cutoff", "y"]].assign(model=table["y"] + 1)
    history = series[series["ds"] <= table["cutoff"].min()]
    report = evaluate_backtest(data=data, history=history, season=season)
    assert {each.against: each.scores.mae for each in report.comparisons} == {
        name: pytest.approx((table["y"] - table[name]).abs().mean())
        for name in ("naive", "seasonal_naive")
    }
    assert report.horizons_table()["horizon"].to_list() == list(range(1, HORIZON + 1))


def test_naive_comparison_without_history_uses_rows_after_first_cutoff():
    table = build_backtest(SERIES, 8, step=HORIZON, model=lambda values, _: 0, last=forecast_last)
    [comparison] = evaluate_backtest("y", "model", data=table).comparisons
    rows = table[table["cutoff"] > table["cutoff"].min()]
    naive_mae = (rows["y"] - rows["last"]).abs().mean()
    assert (comparison.scores.n, comparison.scores.mae) == (len(rows), pytest.approx(naive_mae))
    assert comparison.mae_change == pytest.approx(rows["y"].abs().mean() - naive_mae)


def test_naive_is_omitted_when_no_cutoff_value_is_known():
    table = build_backtest(SERIES, 4, step=HORIZON + 1, model=forecast_last)
    assert evaluate_backtest(data=table).comparisons == ()


def test_table_without_cutoff_has_one_step_horizon():
    table = SERIES.rename(columns={"unique_id": "shop", "ds": "month"}).assign(p=0.0)
    report = evaluate_backtest("y", "p", data=table, series="shop", time="month")
    assert report.horizons_table()["horizon"].to_list() == [1]
    expected = table.groupby("shop")["y"].diff().abs().mean()
    assert report.comparisons[0].scores.mae == pytest.approx(expected)
    assert "one step" in repr(report)


def test_weekly_series_on_different_weekdays_count_weeks():
    series = generate_series(frequency="W")
    series.loc[series["unique_id"] == "s1", "ds"] += pd.Timedelta(days=1)
    table = build_backtest(series, 8, model=forecast_last)
    report = evaluate_backtest(data=table, history=series, season=4)
    assert report.horizons_table()["horizon"].to_list() == list(range(1, HORIZON + 1))
    expected = compute_expected_scores(table, series, 4)[:, 0].mean()
    assert report.scores.metrics["mase"] == pytest.approx(expected)


def test_files_with_day_first_dates_give_same_result(tmp_path):
    TABLE.to_csv(tmp_path / "cv.csv", date_format="%d/%m/%Y")  # with its index column
    pl.from_pandas(SERIES).write_parquet(tmp_path / "history.parquet")
    report = evaluate_backtest(data=tmp_path / "cv.csv", history=tmp_path / "history.parquet")
    expected = compute_expected_scores(TABLE, SERIES, 1)[:, 0].mean()
    assert report.scores.metrics["mase"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([TABLE, TABLE.iloc[[50]]]), {}, 'duplicate row for series "s1" at 2019-02-28'),
        (TABLE.drop(columns="cutoff"), {}, "duplicate row.*\n.*cutoff"),
        (TABLE.assign(cutoff=TABLE["ds"]), {}, "not after its cutoff"),
        (TABLE.assign(cutoff=3), {}, "holds dates, but .* holds numbers"),
        (TABLE.assign(other=1.0), {}, "several models"),
        (TABLE.drop(columns="ds"), {"season": 12}, "needs the time"),
        (TABLE, {"season": 0}, "positive whole number"),
        (TABLE, {"metrics": "mase"}, "history"),
        (TABLE, {"against": "seasonal_naive"}, "season"),
        (TABLE, {"history": pd.concat([SERIES, SERIES.iloc[[3]]])}, "history.*duplicate row"),
        (TABLE, {"history": SERIES.drop(columns="y")}, 'history has no column "y"'),
    ],
)
def test_invalid_backtest_is_rejected(table, options, message):
    with pytest.raises(offby.InputError, match=message):
        evaluate_backtest(data=table.reset_index(drop=True), **options)


def test_duplicate_is_found_across_merged_partitions(monkeypatch):
    monkeypatch.setattr(observations, "_CHUNK_SIZE", 1)

    def split_update(update):
        def update_halves(self, batch):
            other = self.create_empty()
            update(self, batch.take_rows(slice(100)))
            update(other, batch.take_rows(slice(100, None)))
            self.merge(other)

        return update_halves

    for accumulator in (ExtentAccumulator, observations.ObservationAccumulator):
        monkeypatch.setattr(accumulator, "update", split_update(accumulator.update))
    assert evaluate_backtest(data=TABLE).comparisons[0].scores.n == len(TABLE) - 3 * HORIZON
    with pytest.raises(offby.InputError, match='series "s1" at 2019-02-28'):
        evaluate_backtest(data=pd.concat([TABLE, TABLE.iloc[[50]]], ignore_index=True))


def test_history_file_is_a_protected_input(tmp_path):
    path = tmp_path / "history.csv"
    SERIES.to_csv(path, index=False)
    assert path in evaluate_backtest(data=TABLE, history=path).input_paths
