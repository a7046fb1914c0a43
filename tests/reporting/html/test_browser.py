"""The page in real Chromium."""

import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from sklearn import metrics

import offby
from offby.formatting import format_number, format_percent, format_r2
from offby.metrics.registry import MSE
from offby.reporting.html.templating import read_asset
from offby.reporting.metric_text import format_metric_value
from tests.browser import PHONE_VIEWPORT, chromium, open_page  # noqa: F401
from tests.reporting import reports

LIVE_SCORES, TRUE_SCORES, ROW_NAMES = "#live-scores td", "#true-scores td", "#worst tbody th"


@pytest.fixture
def open_report(open_page, tmp_path):  # noqa: F811
    """Provide `open_report(result)`, and assert that no page logged an error or made a request."""
    sessions = []

    def open_report(result, **options):
        result.to_html(tmp_path / "report.html")
        sessions.append(open_page(tmp_path / "report.html", **options))
        return sessions[-1]

    yield open_report
    assert [(session.errors, session.requests) for session in sessions] == [([], [])] * len(
        sessions
    )


def test_switches_and_selection_follow_their_rows_through_sorting(open_report):
    page = open_report(reports.evaluate_laptops()).page
    page.get_by_role("switch", name="Include J").press("Space")
    expect(page.locator(LIVE_SCORES)).to_have_text(["13", "244", "15.6", "0.973"])
    expect(page.get_by_role("status")).to_contain_text("without J. MAE 13, MSE 244")
    for scores in (TRUE_SCORES, ".score-value"):
        expect(page.locator(scores)).to_have_text(["76.5", "18,005", "134", "-1.33"])

    page.get_by_role("button", name="Actual").press("Enter")
    expect(page.locator(ROW_NAMES)).to_have_text(list("IHJG"))
    page.get_by_role("button", name="laptop").dblclick()
    expect(page.locator(ROW_NAMES)).to_have_text(list("GHIJ"))
    page.get_by_role("switch", name="Include H").uncheck()
    expect(page.locator(LIVE_SCORES).first).to_have_text("7")
    for name in "GI":
        page.get_by_role("switch", name=f"Include {name}").uncheck()
    expect(page.locator(LIVE_SCORES)).to_have_text(["undefined"] * 4)

    page.get_by_role("button", name="J", exact=True).press("Enter")
    for name in ("squares", "actual", "errors"):
        expect(page.locator(f"[data-chart={name}] .annotation-text")).to_have_text(["J"])
    annotation = page.locator("[data-chart=errors]").evaluate("plot => plot.layout.annotations[0]")
    assert (annotation["x"], annotation["y"]) == (737, -267)
    page.keyboard.press("Enter")
    expect(page.locator("[data-chart=errors] .annotation-text")).to_have_count(0)


def test_columns_sort_by_value_with_one_tab_stop(open_report):
    table = pl.DataFrame({
        "actual": [40, 30, 20, 10], "predicted": 0, "sale": ["a1,204", "a999", "a30", "a1,000"],
        "area": ["1,082", "NA", "950", "12,500"], "change": ["-9.9%", "2%", "-12%", "10%"],
        "sold": ["2/19/2023", "11/3/2022", "10/1/2023", "1/5/2024"],
    })  # fmt: skip
    page = open_report(offby.evaluate(data=table, id="sale", show="all")).page
    descending = {
        "sale": [40, 10, 30, 20], "area": [10, 40, 20, 30], "change": [10, 30, 40, 20],
        "sold": [10, 20, 40, 30],
    }  # fmt: skip
    for name, expected in descending.items():
        page.get_by_role("button", name=name).click()
        expect(page.locator("#worst tbody th + td")).to_have_text(list(map(str, expected)))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("button", name="change")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("switch").first).to_be_focused()


def test_labels_of_selected_rows_fit_on_touch_screen(open_report):
    actual = np.r_[np.linspace(0, 100, 90), np.full(10, 200.0)]  # the worst rows are in one corner
    predicted = np.r_[actual[:90] + 1, 101 + np.arange(10) / 10]
    ids = [f"Northern Distribution Centre {index:03} Regional Operations" for index in range(100)]
    report = offby.evaluate(actual, predicted, id=ids)
    page = open_report(report, viewport=PHONE_VIEWPORT, has_touch=True, is_mobile=True).page
    assert "Drag to zoom" not in page.locator("main").inner_text()
    page.locator(f"{ROW_NAMES} button").evaluate_all("all => all.forEach(button => button.click())")
    for name in ("squares", "actual", "errors"):
        plot = page.locator(f"[data-chart={name}]")
        expect(plot.locator(".annotation-text")).to_have_count(10)
        assert len(set(plot.locator(".annotation-text").all_text_contents())) == 10
        measure = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
        [frame], boxes = (
            plot.evaluate_all(measure),
            plot.locator(".annotation .bg").evaluate_all(measure),
        )
        for box in boxes:
            assert compute_overlap(box, frame) == pytest.approx(box["width"] * box["height"]), name
        assert not any(compute_overlap(*pair) for pair in combinations(boxes, 2)), name


def compute_overlap(a, b):
    width = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return max(0, width) * max(0, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]))


def test_weighted_live_scores_match_sklearn(open_report):
    rng, offset, outlier = np.random.default_rng(2), 1e12, 1e15
    actual = offset + rng.normal(0, 50, 200)
    predicted, weight = actual + rng.normal(0, 20, 200), rng.integers(0, 9, 200) / 4
    actual[0], weight[0] = actual[0] + outlier, 1
    report = offby.evaluate(actual, predicted, sample_weight=weight, id=np.arange(200))
    page, is_included = open_report(report).page, np.ones(200, bool)
    for rank in (0, 3, 9):
        page.get_by_role("switch").nth(rank).uncheck()
        is_included[int(report.worst[rank].id)] = False
    peers = (
        metrics.mean_absolute_error,
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.r2_score,
    )
    rows = actual[is_included] - offset, predicted[is_included] - offset
    expected = [peer(*rows, sample_weight=weight[is_included]) for peer in peers]
    expect(page.locator(LIVE_SCORES)).to_have_text([format_number(value) for value in expected])
    exact = page.evaluate("""() => {
        const { rows, remainder } = JSON.parse(document.getElementById("row-moments").textContent);
        return offby.computeScores(rows.filter((_, rank) => ![0, 3, 9].includes(rank)), remainder);
    }""")
    assert [exact[key] for key in ("mae", "mse", "rmse", "r2")] == pytest.approx(expected, 1e-10)


def test_script_number_formats_match_python(chromium):  # noqa: F811
    rng = np.random.default_rng(3)
    values = [
        *(rng.normal(size=600) * 10.0 ** rng.integers(-8, 19, 600)).tolist(),
        *(np.arange(2000) / 8).tolist(),  # exact ties
        *(1 - 10.0 ** -np.linspace(1, 15, 40)).tolist(),
        *(2.675, 999.5, 9.9999e-5, 1e-4, 1e15, 1.125e20, 5e-324, 1e308, math.nan, -math.inf),
    ]
    page = chromium.new_page()
    page.add_script_tag(content=read_asset("scores.js"))
    formatters = {
        "formatNumber": format_number,
        "formatR2": format_r2,
        "formatPercent": format_percent,
    }
    for name, formatter in formatters.items():
        formatted = page.evaluate(f"values => values.map(value => offby.{name}(value))", values)
        assert formatted == list(map(formatter, values))
    squares = page.evaluate(
        "values => values.map(value => offby.formatScore('mse', value))", values
    )
    assert squares == [format_metric_value(MSE, value) for value in values]
    page.close()


def test_markup_is_escaped_on_dark_phone_page(open_report):
    report = reports.evaluate_markup()
    session = open_report(report, color_scheme="dark", viewport=PHONE_VIEWPORT)
    page = session.page
    page.locator(f"{ROW_NAMES} button").first.click()
    assert page.locator("img, main script, [onfocus], svg a").count() == 0
    expect(page.locator(ROW_NAMES).first).to_have_text(report.worst[0].id)
    expect(page.locator("h1")).to_contain_text(reports.HTML_MARKUP)
    expect(page.locator("#worst")).to_contain_text(r"\u202e<!--")
    for name in ("mae", "groups", "time"):
        expect(page.locator(f"[data-chart={name}]")).to_contain_text(reports.PLOTLY_MARKUP)
    page.locator("[data-chart=errors] .trace").nth(1).locator(".point").first.hover(force=True)
    expect(page.locator("[data-chart=errors] .hovertext")).to_contain_text(reports.PLOTLY_MARKUP)
    assert not session.has_horizontal_overflow()
    assert session.find_accessibility_violations() == []


def test_content_security_policy_blocks_requests(open_page, tmp_path):  # noqa: F811
    offby.compare_models([1, 2], [[1, 3], [2, 4]]).to_html(tmp_path / "report.html")
    (tmp_path / "sibling.js").write_text("window.loaded = true")
    page = open_page(tmp_path / "report.html").page
    blocked = page.evaluate("""() => new Promise((resolve) => {
        const directives = [];
        addEventListener("securitypolicyviolation", (event) => {
            if (directives.push(event.effectiveDirective) === 3) resolve(directives);
        });
        setTimeout(() => resolve(directives), 5000);
        fetch("sibling.js").catch(() => {});
        new Image().src = "sibling.png";
        document.body.append(Object.assign(document.createElement("script"), {src: "sibling.js"}));
    })""")
    assert sorted(blocked) == ["connect-src", "img-src", "script-src-elem"]


def test_check_page_is_accessible(open_report):
    session = open_report(offby.check(reports.fit_laptops().report, max_mae=50, max_rmse=200))
    session.page.get_by_role("switch").first.uncheck()
    session.page.locator(f"{ROW_NAMES} button").first.click()
    session.page.get_by_text("Arithmetic").first.click()
    expect(session.page.locator("[data-score=mae] code")).to_have_text("offby learn")
    assert not session.has_horizontal_overflow()
    assert session.find_accessibility_violations() == []


def test_charts_follow_color_scheme_viewport_and_print(open_report):
    page = open_report(reports.fit_laptops(), color_scheme="dark").page
    bar = page.locator("[data-chart=mae] .point path").first
    svg = page.locator("[data-chart=distribution] .main-svg").first
    expect(bar).to_have_css("fill", "rgb(255, 157, 92)")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(bar).to_have_css("fill", "rgb(185, 74, 11)")
    plots = page.locator("[data-chart]")
    widths = plots.evaluate_all("plots => plots.map(plot => plot.layout.width)")
    page.emulate_media(media="print")
    assert plots.evaluate_all("plots => plots.map(plot => plot.clientWidth)") == widths
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(bar).to_have_css("fill", "rgb(255, 157, 92)")
    page.emulate_media(color_scheme="light")
    expect(bar).to_have_css("fill", "rgb(185, 74, 11)")
    page.set_viewport_size(PHONE_VIEWPORT)
    page.wait_for_function("svg => svg.clientWidth < innerWidth", arg=svg.element_handle())


def test_page_is_readable_without_scripts(open_report):
    report = reports.evaluate_sales()
    page = open_report(report, java_script_enabled=False).page
    text = page.locator("main").inner_text()
    for part in (report.leads[0].text, report.comparisons[0].text, report.worst[9].id, "Dogwood"):
        assert part in text
    assert page.locator("button:visible, input:visible, .plot:visible").count() == 0


@pytest.mark.parametrize("name", ["one row", "huge"])
def test_page_draws_degenerate_input(open_report, name):
    report = reports.evaluate_degenerate(name)
    session = open_report(report, viewport=PHONE_VIEWPORT)
    assert not reports.NON_FINITE.search(session.page.locator("main").text_content())
    assert session.page.locator("[data-chart=errors] .point").count() == report.scores.n
    assert not session.has_horizontal_overflow()
