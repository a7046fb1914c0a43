"""The charts as Plotly figures."""

import numpy as np
import polars as pl
import pytest

import offby
from offby.examples import priced_sales, ten_laptops
from tests.reporting import reports


def test_plot_rejects_unknown_name():
    with pytest.raises(offby.InputError, match=r'no chart named "time".*"squares".*"errors"'):
        reports.evaluate_laptops().plot("time")


def test_squares_chart_is_to_scale():
    figure = reports.evaluate_laptops().plot("squares")
    sides = [267 * trace.y[0] for trace in figure.data]
    assert sides == pytest.approx([267, 25, 9, 5])
    assert all(trace.width == trace.y for trace in figure.data)
    assert figure.layout.yaxis.scaleanchor == "x"


def test_worst_row_charts_include_other_rows():
    report = offby.evaluate([4] * 10 + [1] * 40, [0] * 50)
    assert report.plot("squares").data[-1].y[0] == pytest.approx(1 / 4)
    assert report.plot("shares").data[-1].width[0] == pytest.approx(40 / 200)


def test_errors_chart_labels_points():
    points = reports.evaluate_laptops().plot("errors").data[0]
    assert list(zip(points.text, points.x, points.y, strict=True)) == [
        ("J", 737, -267), ("H", 625, -25), ("G", 401, 9), ("I", 625, -5),
    ]  # fmt: skip


def test_lead_chart_shows_segment_mean_error():
    cracked = priced_sales().head(reports.SALE_COUNT).filter(screen="cracked")
    bars = reports.evaluate_sales().plot("lead_1").data[0]
    assert bars.x[0] == pytest.approx((cracked["price"] - cracked["predicted"]).mean())


def test_line_chart_shows_split_and_model():
    training, test, curve = reports.fit_laptops().plot("line").data
    assert (sorted(training.text), sorted(test.text)) == (list("ABCDEF"), list("GHIJ"))
    assert curve.y == pytest.approx([961.379 - 112.414 * x for x in curve.x], abs=0.01)


def test_line_chart_shows_out_of_fold_errors():
    laptops = ten_laptops()
    fit = offby.fit("price", ["age"], data=laptops, folds="loo", id="laptop")
    others = laptops.filter(pl.col("laptop") != "J")
    age, price = laptops.filter(laptop="J").select("age", "price").row(0)
    predicted = np.polyval(np.polyfit(others["age"], others["price"], 1), age)
    strokes = fit.plot("line").data[-1]
    index = [row.id for row in fit.report.worst].index("J")
    assert (strokes.x[index], strokes.y[index]) == pytest.approx((age, predicted))
    assert strokes.error_y.array[index] == pytest.approx(price - predicted)


def test_lead_charts_show_plain_means_under_bias_and_other_leads():
    rng = np.random.default_rng(0)
    size, is_old = rng.uniform(0, 10, 1500), rng.random(1500) < 0.3
    error = 30 + 4 * size - 12 * is_old + rng.normal(size=1500)
    table = pl.DataFrame({"size": size, "old": is_old, "predicted": rng.normal(500, 50, 1500)})
    report = offby.evaluate(data=table.with_columns(actual=table["predicted"] + error))
    assert {lead.columns for lead in report.leads} == {("size",), ("old",)}
    for rank, lead in enumerate(report.leads, 1):
        bars = report.plot(f"lead_{rank}").data[0]
        assert bars.x[0] == pytest.approx(error[lead.compute_mask(table)].mean())
    assert list(report.plot("lead_1_profile").data[0].y) == [
        bar.bias for bar in report.leads[0].bars
    ]


def test_groups_table_lists_scores():
    report = offby.evaluate([1, 2, 3], [2, 5, 3], by=list("aab"))
    assert report.groups_table().select("n", "mae").rows() == [(2, 2.0), (1, 0.0)]
    with pytest.raises(offby.InputError, match="no groups"):
        reports.evaluate_laptops().groups_table()
