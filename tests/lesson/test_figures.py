"""Operate each figure in Chromium, and compare its numbers with NumPy and scikit-learn."""

import itertools
import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from offby.examples import laptop_sales, ten_laptops
from tests.browser import PHONE_VIEWPORT, chromium, open_file  # noqa: F401
from tests.datasets import load_laptops

LAPTOPS = ten_laptops()
AGE, PRICE = LAPTOPS.select("age").to_numpy(), LAPTOPS["price"].to_numpy()


def parse_numbers(text):
    normalized = text.replace("€", "").replace("−", "-")
    return [
        float(match.replace(",", "")) for match in re.findall(r"-?\d[\d,]*(?:\.\d+)?", normalized)
    ]


def approximate_three_digits(*values):
    """Match values written to three significant digits."""
    return pytest.approx(list(values), rel=0.005)


class FigureDriver:
    def __init__(self, page, name):
        self.page, self.root = page, page.locator(f"#{name}")

    def click(self, label):
        self.root.locator(".controls").get_by_text(label, exact=True).click()

    def set_slider(self, value):
        self.root.get_by_role("slider").fill(str(value))

    def get_slider_value(self):
        return float(self.root.get_by_role("slider").input_value())

    def locate_handle(self):
        self.root.locator(".canvas").evaluate(
            "element => element.scrollIntoView({block: 'center'})"
        )
        box = self.root.locator(".handle").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def locate_tick(self, tick):
        box = self.root.locator("svg").get_by_text(tick, exact=True).bounding_box()
        return box["y"] + box["height"] / 2

    def drag_to(self, tick):
        x, y = self.locate_handle()
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x, self.locate_tick(tick), steps=3)
        self.page.mouse.up()

    def get_output(self, name="message"):
        return self.root.get_by_role("status").locator(f"[data-output={name}]").inner_text()

    def get_numbers(self, *names):
        return [number for name in names for number in parse_numbers(self.get_output(name))]

    def get_box_sizes(self, selector):
        script = "items => items.map(item => item.getBBox()).map(box => [box.width, box.height])"
        return np.array(self.root.locator(f"svg {selector}").evaluate_all(script))

    def assert_squares(self, selector, sides):
        """Assert that the boxes are squares whose sizes are proportional to `sides`."""
        widths, heights = self.get_box_sizes(selector).T
        assert widths == pytest.approx(heights, abs=0.01)
        assert widths / widths.max() == pytest.approx(abs(sides) / abs(sides).max(), abs=0.001)

    def assert_scores(self, actual, predicted):
        peers = metrics.mean_absolute_error, metrics.root_mean_squared_error
        assert self.get_numbers("mae", "rmse") == approximate_three_digits(
            *(peer(actual, predicted) for peer in peers)
        )
        assert self.get_numbers("r2") == [round(metrics.r2_score(actual, predicted), 2)]


@pytest.fixture(scope="module")
def open_figure(chromium, lesson_file):  # noqa: F811
    """Open one page for each device. Figures have independent state, so tests can share it."""
    sessions = {}

    def create_driver(name, is_phone=False):
        if is_phone not in sessions:
            options = {"viewport": PHONE_VIEWPORT, "has_touch": True, "is_mobile": True}
            sessions[is_phone] = open_file(chromium, lesson_file, **options if is_phone else {})
        sessions[is_phone].page.emulate_media(reduced_motion="reduce")
        return FigureDriver(sessions[is_phone].page, name)

    yield create_driver
    assert [error for session in sessions.values() for error in session.errors] == []


def compute_errors(split="test"):
    rows = load_laptops(split)
    return (rows["price"] - rows["predicted"]).to_numpy()


def test_guess_figure_reveals_error(open_figure):
    figure = open_figure("guess")
    figure.drag_to("€800")
    assert figure.get_slider_value() == pytest.approx(800, abs=5)
    assert figure.get_output("actual") == "?"
    figure.set_slider(720)
    figure.click("Reveal the sale")
    assert figure.get_numbers("actual", "predicted", "error") == [600, 720, -120]
    assert "€120 too high" in figure.get_output()
    figure.root.get_by_role("slider").press("ArrowLeft")
    assert figure.get_numbers("error") == [-115]
    figure.set_slider(600)
    assert figure.root.locator("circle").last.get_attribute("class") == "actual"  # on top


def test_least_squares_figure_reaches_exact_fit(open_figure):
    figure = open_figure("least-squares")
    age, price = AGE[:6, 0], PRICE[:6]
    figure.drag_to("€400")
    slope = figure.get_slider_value()
    assert -100 < slope < -70
    errors = price - price.mean() - slope * (age - age.mean())
    assert figure.get_numbers("sumOfSquares") == [round(errors @ errors)]
    figure.assert_squares(".square", errors)
    figure.click("Land on the exact fit")
    assert (figure.get_output("intercept"), figure.get_output("slope")) == ("961.379", "−112.414")
    assert "price = 961.379 − 112.414 × age" in figure.get_output()
    assert figure.get_numbers("sumOfSquares") == [round(np.polyfit(age, price, 1, full=True)[1][0])]
    figure.root.get_by_role("slider").press("ArrowRight")
    assert figure.get_numbers("slope") == [-111]


def test_split_figure_highlights_selected_row(open_figure):
    figure = open_figure("split")
    for row in LAPTOPS.iter_rows(named=True):
        figure.root.locator(f"tr[data-select={row['laptop']}] td").first.click()
        assert figure.get_numbers("message") == [961 - 112 * row["age"], row["price"]]
        assert ("held back" in figure.get_output()) == (row["split"] == "test")
        highlight, dot = map(
            figure.root.locator, (".highlight", f"circle[data-select={row['laptop']}]")
        )
        assert all(
            highlight.get_attribute(attribute) == dot.get_attribute(attribute)
            for attribute in ("cx", "cy")
        )
    for name in "HID":  # the dots of H and I overlap
        figure.root.locator(f"circle[data-select={name}]").click(force=True)
        assert figure.get_output().startswith(name)
    figure.root.get_by_role("radio", name="D").press("ArrowDown")
    assert figure.get_output().startswith("E is a training row")


def test_single_error_figure_shows_length_and_area(open_figure):
    figure = open_figure("single-error")
    expected = {"Actual": 600, "Predicted": 625, "Error": -25, "Absolute": 25, "Squared": 625}
    for step, value in expected.items():
        figure.click(step)
        assert figure.get_numbers("message")[-1] == value
    assert figure.get_numbers("actual", "predicted", "error", "length", "area") == list(
        expected.values()
    )
    single = figure.get_box_sizes(".square")
    figure.click("Doubled")
    assert figure.get_numbers("message") == [50, 2500]
    assert single[0, 0] == pytest.approx(single[0, 1])
    assert figure.get_box_sizes(".square").prod() == pytest.approx(4 * single.prod())


def test_errors_figure_preserves_lengths(open_figure):
    figure = open_figure("test-errors")
    before = figure.get_box_sizes(".error-bar")[:, 1]
    figure.click("Lay the rule flat")
    assert parse_numbers(" ".join(figure.root.locator("svg .large").all_text_contents())) == list(
        compute_errors()
    )
    assert figure.get_box_sizes(".error-bar")[:, 1] == pytest.approx(before, abs=0.01)
    assert before / before.max() == pytest.approx(abs(compute_errors()) / 267, abs=0.001)
    assert "€267 too high on J" in figure.get_output()


def test_mae_figure_updates_running_mean(open_figure):
    figure = open_figure("mae")
    for count, name in enumerate("GHIJ", 1):
        figure.root.locator(f"[data-select={name}]").click()
        errors = abs(compute_errors()[:count])
        assert figure.get_numbers("sum", "count", "mean") == [errors.sum(), count, errors.mean()]
    assert figure.root.locator(".dashed ~ .hit-area").count() == 0  # none covers the mean
    figure.click("Even them out")
    assert figure.get_output("mean") == "€76.5"
    assert np.ptp(figure.get_box_sizes("rect.error")[:, 1]) == 0


@pytest.mark.parametrize("is_phone", [False, True])
def test_mse_figure_draws_squares_to_scale(open_figure, is_phone):
    figure = open_figure("mse", is_phone)
    square = np.mean(compute_errors() ** 2)
    assert figure.get_output("share") == "87%"
    figure.click("Square them")
    assert figure.get_output("share") == "99%"
    figure.click("Measure the side")
    assert figure.get_numbers("mse", "rmse") == [square, round(square**0.5)]
    figure.assert_squares(".square", np.append(compute_errors(), square**0.5))
    figure.click("Count in cents")
    assert figure.get_numbers("mae", "mse", "rmse") == [
        7650,
        square * 10_000,
        round(100 * square**0.5),
    ]


@pytest.mark.parametrize(("label", "split"), [("Training", "train"), ("Held back", "test")])
def test_r2_figure_matches_sklearn(open_figure, label, split):
    figure = open_figure("r2")
    figure.click(label)
    actual = load_laptops(split)["price"].to_numpy()
    deviations = actual - actual.mean()
    errors_by_predictor = {
        "Our rule": compute_errors(split),
        "Foresight": 0 * actual,
        "The mean": deviations,
        "Always €900": actual - 900,
    }
    for predictor, errors in errors_by_predictor.items():
        figure.click(predictor)
        assert figure.get_numbers("tss", "rss") == [
            round(deviations @ deviations),
            round(errors @ errors),
        ]
        assert figure.get_numbers("r2") == [round(metrics.r2_score(actual, actual - errors), 2)]
        figure.assert_squares(".square:not(.bar)", np.append(deviations, errors))


def test_outlier_figure_toggles_scores(open_figure):
    figure = open_figure("outlier")
    switch = figure.root.get_by_role("switch")
    for expected in (["€13", "244", "€15.6", "0.97"], ["€76.5", "18,005", "€134", "−1.33"]):
        switch.press("Space")
        assert [figure.get_output(name) for name in ("mae", "mse", "rmse", "r2")] == expected


def test_missing_feature_figure_matches_sklearn(open_figure):
    figure = open_figure("missing-feature")
    exact = LinearRegression().fit(AGE[:6], PRICE[:6]).predict(AGE[6:])
    figure.assert_scores(PRICE[6:], exact)
    figure.click("Add the screen column")
    figure.assert_scores(PRICE[6:], exact)
    assert figure.get_output("cost") == "None"

    figure.click("1,200 sales")
    sales = laptop_sales(1200)
    test_rows, price = np.arange(1200) % 4 == 0, sales["price"].to_numpy()
    base_features = sales.select("age", "memory", "brand").to_dummies("brand", drop_first=True)
    all_features = base_features.with_columns(
        sales.select(pl.col("screen") == "cracked")
    ).to_numpy()
    after = LinearRegression().fit(all_features[~test_rows], price[~test_rows])
    figure.assert_scores(price[test_rows], after.predict(all_features[test_rows]))
    assert figure.get_numbers("cost") == approximate_three_digits(-after.coef_[-1])
    cracked_count, rmse_before, rmse_after = figure.get_numbers("message")
    assert cracked_count == all_features[~test_rows, -1].sum()
    assert rmse_after < 0.6 * rmse_before
    figure.click("Add the screen column")
    before = LinearRegression().fit(all_features[~test_rows, :-1], price[~test_rows])
    figure.assert_scores(price[test_rows], before.predict(all_features[test_rows, :-1]))


def test_loss_functions_figure_matches_reference_fits(open_figure):
    figure = open_figure("loss-functions")
    assert (figure.get_output("squared"), figure.get_output("absolute")) == (
        "882 − 96.9 × age",
        "910 − 100 × age",
    )
    for tick in ("€0", "€1,200", "€1,600"):
        figure.drag_to(tick)
        assert figure.get_slider_value() == pytest.approx(parse_numbers(tick)[0], abs=10)
        price = np.append(PRICE[:-1], figure.get_slider_value())
        slope, intercept = np.polyfit(AGE[:, 0], price, 1)
        assert figure.get_numbers("squared") == approximate_three_digits(intercept, -slope)
        # Several lines can tie, so compare the loss.
        intercept, negative_slope = figure.get_numbers("absolute")
        best = QuantileRegressor(alpha=0).fit(AGE, price).predict(AGE)
        assert [
            abs(price - intercept + negative_slope * AGE[:, 0]).sum()
        ] == approximate_three_digits(abs(price - best).sum())
    figure.click("Ignore age")
    assert figure.get_numbers("squared", "absolute") == [price.mean(), np.median(price)]


def test_cross_validation_figure_matches_sklearn(open_figure):
    def predict_test_rows(test_rows):
        line = np.polyfit(np.delete(AGE[:, 0], test_rows), np.delete(PRICE, test_rows), 1)
        return PRICE[test_rows], np.polyval(line, AGE[test_rows, 0])

    figure, test_sets = open_figure("cross-validation"), []
    for _ in range(4):
        test_sets.append(figure.get_output("testIds"))
        figure.assert_scores(
            *predict_test_rows(["ABCDEFGHIJ".index(name) for name in test_sets[-1].split()])
        )
        figure.click("Reshuffle")
    assert test_sets[0] == "G H I J"
    assert len(set(test_sets)) == 4

    figure.click("Try all 210 splits")
    results = [
        predict_test_rows(list(test_rows)) for test_rows in itertools.combinations(range(10), 4)
    ]
    maes = [abs(actual - predicted).mean() for actual, predicted in results]
    assert figure.get_numbers("message")[:3] == approximate_three_digits(210, min(maes), max(maes))
    assert figure.root.locator(".histogram-cell").count() == 210

    figure.click("Cross-validate")
    pooled = cross_val_predict(LinearRegression(), AGE, PRICE, cv=LeaveOneOut())
    figure.assert_scores(PRICE, pooled)


@pytest.mark.parametrize("name", ["guess", "least-squares", "loss-functions"])
def test_touch_drag_moves_handle_without_scrolling(open_figure, name):
    figure = open_figure(name, is_phone=True)
    (x, y), initial_value = figure.locate_handle(), figure.get_slider_value()
    scroll_offset = figure.page.evaluate("scrollY")
    cdp_session = figure.page.context.new_cdp_session(figure.page)
    for kind, offset in (("touchStart", 0), ("touchMove", 25), ("touchMove", 50)):
        points = [{"x": x, "y": y - offset}]
        cdp_session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert figure.get_slider_value() > initial_value
    assert figure.page.evaluate("scrollY") == scroll_offset


@pytest.mark.parametrize(
    ("preference", "is_animated"), [("reduce", False), ("no-preference", True)]
)
def test_animation_respects_reduced_motion(open_figure, preference, is_animated):
    figure = open_figure("outlier")
    figure.root.get_by_role("switch").check()
    figure.page.emulate_media(reduced_motion=preference)
    # Read in the same task as the click, before any frame can pass.
    opacity = figure.root.evaluate("""root => {
        root.querySelector("input").click();
        return [...root.querySelectorAll(".square")].at(-1).getAttribute("opacity");
    }""")
    assert (float(opacity) > 0.5) == is_animated
    figure.root.locator(".square[opacity='0.12']").wait_for()


def test_handle_does_not_jump_when_grabbed_at_its_edge(open_figure):
    figure = open_figure("loss-functions")
    figure.set_slider(800)
    x, y = figure.locate_handle()
    figure.page.mouse.move(x, y + 20)
    figure.page.mouse.down()
    figure.page.mouse.move(x + 1, y + 20)
    figure.page.mouse.up()
    assert figure.get_slider_value() == 800


def test_cross_validation_restarts_on_each_click(open_figure):
    figure = open_figure("cross-validation")
    figure.click("Cross-validate")
    assert figure.root.locator(".error-bar").count() == 10
    figure.page.emulate_media(reduced_motion="no-preference")
    # Count in the same task as the click, before any frame can pass.
    completed_fold_count = figure.root.evaluate("""root => {
        root.querySelector("[name=cross-validate]").click();
        return root.querySelectorAll(".error-bar").length;
    }""")
    assert completed_fold_count == 1
