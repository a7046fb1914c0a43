"""Each chart as the browser draws it, against its sentence and against the JSON."""

import re
from itertools import accumulate

import numpy as np
import polars as pl
import pytest

import offby
from offby.examples import priced_sales
from tests.browser import chromium, open_page  # noqa: F401
from tests.diagnostics.coverage.tables import make_table

READ_CHARTS = """plots => Object.fromEntries(plots.map((plot) => [plot.dataset.chart, {
    sentence: plot.ariaLabel,
    labels: [...plot.querySelectorAll(".annotation-text")].map((label) => label.textContent),
    traces: JSON.parse(JSON.stringify(plot.data, ["name", "x", "y", "base", "width", "text"])),
    isDrawn: Boolean(plot.querySelector(".point, .js-line")),
}]))"""
NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?%?")


@pytest.fixture
def read_charts(open_page, tmp_path):  # noqa: F811
    """Provide `read_charts(result) -> (page, charts by name)`."""

    def read_page(result):
        result.to_html(tmp_path / "report.html")
        session = open_page(tmp_path / "report.html")
        charts = session.page.locator("[data-chart]").evaluate_all(READ_CHARTS)
        assert session.errors == []
        assert [name for name, chart in charts.items() if not chart["isDrawn"]] == []
        return session.page, charts

    return read_page


def assert_quoted(text, *values):
    """Assert that each of `values`, rounded to the digits that `text` shows, is in `text`."""
    ranges = []
    for token in NUMBER.findall(text):
        scale, digits = 100 if "%" in token else 1, token.strip("%,").replace(",", "")
        ranges.append((float(digits) / scale, 0.5001 / 10 ** len(digits.partition(".")[2]) / scale))
    for value in values:
        assert any(abs(value - center) <= radius for center, radius in ranges), (value, text)


def assert_bars(chart, values, quoted=()):
    """Assert the length and the label of each bar, and the values in the chart's sentence."""
    assert chart["traces"][0]["x"] == pytest.approx(values)
    for label, value in zip(chart["labels"], values, strict=True):
        assert_quoted(
            label.replace(" points", "%").split()[0], -value if "too high" in label else value
        )
    assert_quoted(chart["sentence"], *quoted)


def get_series(chart, axis):
    return {trace["name"]: trace[axis] for trace in chart["traces"]}


def collect_model_values(subsets, metric):
    values = {}
    for subset in subsets:
        for model in subset["models"]:
            values.setdefault(model["name"], []).append(model["metrics"][metric])
    return values


def test_check_page_matches_json(read_charts):
    sales = priced_sales().with_columns(old=900 - 85 * pl.col("age"))
    report = offby.evaluate(
        "price", "predicted", data=sales[:1000], reference=sales[1000:].filter(screen="intact"),
        metrics=["mape"], against="old", id="sale", by="brand", time="sold",
    )  # fmt: skip
    page, charts = read_charts(offby.check(report, max_mae=20))
    json = report.to_dict()
    scores, [comparison], change = json["scores"], json["comparisons"], json["change"]

    assert "Failed" in page.locator("h1").inner_text()
    failure = page.locator("#gates .failed tbody tr").first
    assert failure.bounding_box()["y"] < page.locator(".score").first.bounding_box()["y"]
    assert_quoted(failure.inner_text(), scores["mae"], 20, scores["mae"] - 20)

    for name, metric in {"primary": "mape", "mae": "mae", "rmse": "rmse"}.items():
        models = (scores, comparison["scores"], json["baseline"])
        values = [(each | each["metrics"])[metric] for each in models]
        assert_bars(charts[name], values, quoted=values)
        assert charts[name]["traces"][1]["x"] == pytest.approx(json["intervals"][metric])

    [steps] = charts["change"]["traces"]
    contributions = [driver["contribution"] for driver in change["drivers"]]
    assert steps["x"][: 1 + len(contributions)] == pytest.approx(
        [change["reference"], *contributions]
    )
    *bases, total = accumulate(steps["x"][:-1])
    assert steps["base"] == pytest.approx([0, *bases, 0])
    assert [total, steps["x"][-1]] == pytest.approx([change["current"]] * 2)
    assert_bars(charts["change"], steps["x"], quoted=[change["reference"], change["current"]])

    lead = json["leads"][0]
    values = [lead["mean_error"], lead["bars"][1]["bias"]]
    assert_bars(charts["lead_1"], values, quoted=[abs(lead["mean_error"]), lead["rows"]])
    assert_quoted(charts["lead_1"]["sentence"], *map(abs, charts["lead_1"]["traces"][1]["x"]))

    groups = sorted(json["groups"], key=lambda group: -group["mape"])
    assert get_series(charts["groups"], "x") == collect_model_values(groups, "mape")
    for label, group in zip(charts["groups"]["labels"], groups, strict=True):
        assert label.split()[:3] == [group["brand"], "best:", group["best"]]
    assert get_series(charts["time"], "y") == collect_model_values(json["periods"], "mape")
    for name, subsets in {"groups": groups, "time": json["periods"]}.items():
        win_count = sum(subset["best"] == "predicted" for subset in subsets)
        assert f"predicted is best in {win_count} " in charts[name]["sentence"]

    shares = [row["share_squared"] for row in json["worst"]]
    areas = [trace["y"][0] ** 2 for trace in charts["squares"]["traces"][:-1]]
    assert areas == pytest.approx([share / max(shares) for share in shares])
    assert_quoted(charts["squares"]["sentence"], shares[0], abs(json["worst"][0]["error"]))
    assert [trace["width"][0] for trace in charts["shares"]["traces"][:-1]] == shares
    assert_quoted(charts["shares"]["sentence"], sum(shares))

    others, worst, _ = charts["errors"]["traces"]
    assert worst["text"] == [row["id"] for row in json["worst"]]
    errors = np.abs(others["y"] + worst["y"])
    assert errors.mean() == pytest.approx(scores["mae"], rel=1e-4)
    assert_quoted(charts["distribution"]["sentence"], np.median(errors), errors.max())
    assert_quoted(charts["actual"]["sentence"], scores["r2"])
    assert get_series(charts["actual"], "y")["average"] == [
        row["actual"] for row in json["calibration"]
    ]


def test_backtest_leaderboard_page_matches_json(read_charts):
    rng = np.random.default_rng(0)
    walks = {
        name: 100 * size + size * rng.normal(size=16).cumsum()
        for name, size in {"a": 1, "b": 9}.items()
    }
    table = pl.DataFrame([
        (name, cutoff, time, walk[time], walk[cutoff], 1.1 * walk[cutoff])
        for name, walk in walks.items()
        for cutoff in range(12)
        for time in range(cutoff + 1, cutoff + 4)
    ], ["unique_id", "cutoff", "ds", "y", "last", "high"], orient="row")  # fmt: skip
    leaderboard = offby.compare_models("y", ["last", "high"], data=table, metrics=["mae"])
    _, charts = read_charts(leaderboard)
    values = [model["scores"]["mae"] for model in leaderboard.to_dict()["ranking"]]
    assert_bars(charts["ranking"], values, quoted=values)

    horizon = (pl.col("ds") - pl.col("cutoff")).alias("horizon")
    maes = (
        table.group_by(horizon)
        .agg((pl.col("last", "high") - pl.col("y")).abs().mean())
        .sort("horizon")
    )
    for name, y in get_series(charts["horizons"], "y").items():
        assert y == pytest.approx(maes[name].to_list())
    assert_quoted(charts["horizons"]["sentence"], maes["last"][0], maes["last"][-1])

    lines, walk = get_series(charts["series_1"], "y"), walks["b"]
    assert lines["actual"] == pytest.approx(walk[1:15])
    assert lines["latest forecast"] == pytest.approx(walk[np.minimum(np.arange(14), 11)])
    assert lines["earliest forecast"] == pytest.approx(walk[np.maximum(np.arange(14) - 2, 0)])
    series = table.filter(unique_id="b")
    assert_quoted(charts["series_1"]["sentence"], (series["y"] - series["last"]).abs().mean())


def test_calibration_chart_matches_json(read_charts):
    table, quantiles = make_table(150, noise_scale=3), {0.1: "low", 0.5: "median", 0.9: "high"}
    report = offby.evaluate("y", data=table, quantiles=quantiles, leads=False)
    page, charts = read_charts(report)
    coverages = [quantile["coverage"] for quantile in report.to_dict()["quantiles"]]
    [curve] = charts["calibration"]["traces"]
    assert (curve["x"], curve["y"]) == (list(quantiles), coverages)
    furthest = max(zip(quantiles, coverages, strict=True), key=lambda pair: abs(pair[0] - pair[1]))
    assert_quoted(charts["calibration"]["sentence"], *furthest)
    assert_quoted(page.locator("#coverage").inner_text(), *coverages)
