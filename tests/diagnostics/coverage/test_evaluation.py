import json
import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import offby
from tests.diagnostics.coverage.tables import INTERVAL, Z_90, evaluate_interval, make_table


def list_codes(report):
    return [finding.code for finding in report.findings]


def test_interval_scores_match_fractions():
    bounds = [1, 1, 1, 1], [3, 3, 3, 5]
    result = offby.evaluate([0, 1, 2, 8], prediction_intervals={0.8: bounds}).to_dict()
    [scores] = result["prediction_intervals"]
    assert (scores["level"], scores["coverage"], scores["mean_width"]) == (0.8, 1 / 2, 10 / 4)
    assert scores["interval_score"] == pytest.approx((10 + 10 * (1 + 3)) / 4)
    assert "scores" not in result


@pytest.mark.parametrize("weight", [None, "w"])
def test_quantile_scores_match_scikit_learn_in_each_group(weight):
    table, quantiles = make_table(), {0.9: "high", 0.1: "low"}
    report = offby.evaluate("y", data=table, quantiles=quantiles, by="shop", sample_weight=weight)
    assert [row.key for row in report.coverage.groups] == ["s0", "s1", "s2", "s3", "s4"]
    for row in (report.coverage.overall, *report.coverage.groups):
        rows = table.filter(shop=row.key) if row.key else table
        weights = weight and rows[weight]
        for scores, (level, name) in zip(row.bands, sorted(quantiles.items()), strict=True):
            expected = mean_pinball_loss(rows["y"], rows[name], alpha=level, sample_weight=weights)
            assert scores.pinball == pytest.approx(expected, rel=1e-12)
            assert scores.coverage == pytest.approx(
                np.average(rows["y"] <= rows[name], weights=weights)
            )


def test_confidence_interval_matches_wilson():
    table = make_table()
    hit_count = table["y"].is_between(table["low"], table["high"]).sum()
    expected = stats.binomtest(hit_count, len(table)).proportion_ci(method="wilson")
    [scores] = evaluate_interval(table).prediction_intervals
    assert scores.interval == pytest.approx(tuple(expected), abs=1e-4)


def test_copies_within_group_do_not_narrow_confidence_interval():
    table = make_table(300).with_row_index("record")
    [single] = evaluate_interval(table, leads=False).prediction_intervals
    copies = pl.concat([table] * 5)
    [repeated] = evaluate_interval(copies, group="record", leads=False).prediction_intervals
    assert repeated.interval == pytest.approx(single.interval, abs=2e-3)


def test_streamed_scores_match_in_memory_scores(monkeypatch):
    table = make_table(3000, noise_scale=lambda _, shop: 1 + 2 * (shop == 3))
    expected = evaluate_interval(table, by="shop", sample_weight="w").coverage
    monkeypatch.setattr("offby.aggregation.sample.MAX_SAMPLE_ROWS", 1500)
    monkeypatch.setattr("offby.io.formats.frames.compute_batch_size", lambda _: 700)
    streamed = evaluate_interval(table, by="shop", sample_weight="w").coverage
    for left, right in zip(streamed.groups, expected.groups, strict=True):
        actual, reference = ((s.coverage, s.loss, *s.interval) for [s] in (left.bands, right.bands))
        assert actual == pytest.approx(reference, rel=1e-9)
    assert streamed.leads[0].coverage == pytest.approx(expected.groups[3].bands[0].coverage)


@pytest.mark.parametrize("predicted", [None, "high"])
def test_correct_upper_quantile_is_not_called_biased(predicted):
    report = offby.evaluate("y", predicted, data=make_table()["y", "high"], quantiles={0.9: "high"})
    assert list_codes(report) == []
    with pytest.raises(AttributeError, match="no point prediction"):
        report.scores  # noqa: B018


def test_median_serves_as_point_prediction_without_bias_finding():
    y = np.random.default_rng(0).exponential(size=3000)
    offset = np.random.default_rng(1).uniform(0, 20, 3000)
    median = offset + np.log(2)
    report = offby.evaluate(y + offset, quantiles={0.5: median})
    assert report.scores.mae == pytest.approx(np.abs(y - np.log(2)).mean())
    assert list_codes(report) == []
    assert "bias" in list_codes(offby.evaluate(y + offset, median))


@pytest.mark.parametrize("noise_scale", [0.7, 1.4])
def test_wrong_width_is_miscalibrated(noise_scale):
    [finding] = evaluate_interval(make_table(noise_scale=noise_scale)).findings
    assert (finding.code, finding.columns) == ("miscalibrated", ("low", "high"))
    expected = 2 * stats.norm.cdf(Z_90 / noise_scale) - 1
    assert finding.values["scores"].coverage == pytest.approx(expected, abs=0.03)


def test_correct_quantiles_of_counts_are_calibrated():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.1, 3, 5000)
    quantiles = {level: stats.poisson.ppf(level, rate) for level in (0.1, 0.9)}
    report = offby.evaluate("y", data={"y": rng.poisson(rate), "rate": rate}, quantiles=quantiles)
    assert report.quantiles[0].coverage > 0.25  # because of the ties
    assert (list_codes(report), report.coverage.leads) == ([], ())
    assert offby.check(report, max_coverage_error=0.01)


def test_crossing_quantiles_are_counted():
    table = make_table().with_columns(high=pl.col("high") - 2 * (pl.int_range(pl.len()) < 7))
    report = offby.evaluate("y", data=table, quantiles={0.1: "low", 0.5: "median", 0.9: "high"})
    [finding] = report.findings
    assert (finding.code, finding.columns) == ("crossing_quantiles", ("median", "high"))
    assert finding.values["row_count"] == 7


@pytest.mark.parametrize(
    "bands", [{"prediction_intervals": INTERVAL}, {"quantiles": {0.1: "low", 0.9: "high"}}]
)
def test_lead_names_group_with_low_coverage(bands):
    table = make_table(noise_scale=lambda _, shop: 1 + 2 * (shop == 3)).drop("median")
    [lead] = offby.evaluate("y", data=table, **bands).coverage.leads
    rows = table.filter(shop="s3")
    assert (lead.columns, lead.row_count) == (("shop",), len(rows))
    assert lead.coverage == pytest.approx(rows["y"].is_between(rows["low"], rows["high"]).mean())


def test_lead_finds_low_coverage_at_large_predictions():
    [lead] = evaluate_interval(make_table(noise_scale=lambda mean, _: mean / 30)).coverage.leads
    assert lead.columns == ("the middle of the interval",)
    assert lead.coverage < 0.7


def test_interval_columns_of_model_are_recognized():
    table = make_table().rename({"median": "m", "low": "m-lo-80", "high": "m-hi-80"})
    [scores] = offby.evaluate("y", "m", data=table).prediction_intervals
    assert (scores.level, scores.mean_width) == pytest.approx((0.8, 2 * Z_90))


def test_command_line_matches_python(tmp_path, run_cli):
    table = make_table(300)
    table.write_csv(path := tmp_path / "t.csv")
    flags = ["--quantile", "0.5=median", "--quantile", "0.9=high", "--interval", "0.8=low,high"]
    output = json.loads(run_cli("evaluate", path, "--actual", "y", *flags, "--json").stdout)
    quantiles = {0.5: "median", 0.9: "high"}
    expected = offby.evaluate("y", data=table, quantiles=quantiles, prediction_intervals=INTERVAL)
    for key in ("quantiles", "prediction_intervals", "scores"):
        assert output[key] == expected.to_dict()[key]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantiles": {90: "high"}}, "between 0 and 1"),
        ({"quantiles": ["high"]}, "map each level"),
        ({"quantiles": {0.9: "hihg"}}, 'Did you mean "high"'),
        ({"quantiles": {0.9: "shop"}}, 'index 0: column "shop"'),
        ({"prediction_intervals": {0.8: "low"}}, "two columns per level"),
        ({"quantiles": {0.9: "high"}, "against": "low"}, "needs a point prediction"),
    ],
)
def test_invalid_bands_are_rejected(options, message):
    with pytest.raises(offby.InputError, match=message):
        offby.evaluate("y", data=make_table(20), **options)


@pytest.mark.parametrize("predicted", [None, "median"])
def test_every_output_shows_coverage(predicted):
    table = make_table(300, noise_scale=2.0)
    report = offby.evaluate("y", predicted, data=table, prediction_intervals=INTERVAL, by="shop")
    expected = f"{100 * report.prediction_intervals[0].coverage:.3g}"
    for result in (report, offby.check(report)):
        for output in (result.to_text(), result.to_markdown(), result.to_html()):
            assert re.search(rf"80% interval.{{0,200}}\b{expected}(\.0)?%", output, re.DOTALL)


def test_drift_that_spares_interval_widens_confidence_interval_of_quantile():
    table = make_table(noise_scale=0.3).with_columns(
        y=pl.col("y") + 0.4 * (pl.int_range(pl.len()) / 60).sin()
    )
    quantiles = {0.1: "low", 0.4: "median", 0.9: "high"}
    ordered, shuffled = (
        np.ptp(
            offby.evaluate("y", data=rows, quantiles=quantiles, leads=False).quantiles[1].interval
        )
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=0))
    )
    assert ordered > 2 * shuffled


def test_backtest_has_coverage_at_each_horizon():
    table = pl.DataFrame(
        [(cutoff, cutoff + step, 0, -1, 2.5) for cutoff in range(4) for step in (1, 2, 3)],
        schema=["cutoff", "ds", "m", "m-lo-80", "m-hi-80"],
        orient="row",
    )
    table = table.with_columns(pl.col("^m.*$") + pl.col("cutoff"), y=pl.col("ds"))
    horizons = offby.evaluate(data=table).to_dict()["coverage_horizons"]
    coverages = {row["horizon"]: row["prediction_intervals"][0]["coverage"] for row in horizons}
    assert coverages == {1: 1, 2: 1, 3: 0}
