"""The text, commands and accessibility of the lesson."""

import shlex

import polars as pl
import pytest

from tests.browser import PHONE_VIEWPORT, chromium, open_file, open_page  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def session(chromium, lesson_file):
    """The page with default options, for tests that do not change it."""
    return open_file(chromium, lesson_file)


def test_page_is_small_and_makes_no_requests(session, lesson_file):
    assert lesson_file.stat().st_size < 300_000
    assert (session.requests, session.errors) == ([], [])
    for selector in ("svg[aria-label]", "figcaption", "[role=status]", ":is(input, button)"):
        assert session.page.locator(f"figure:has({selector})").count() == 12


@pytest.mark.parametrize(
    "options",
    [{}, {"color_scheme": "dark", "viewport": PHONE_VIEWPORT}],
    ids=["light", "dark phone"],
)
def test_page_has_no_serious_accessibility_violations(open_page, lesson_file, options):
    assert open_page(lesson_file, **options).find_accessibility_violations() == []


def test_resize_redraws_without_horizontal_overflow(open_page, lesson_file):
    session = open_page(lesson_file)
    session.page.set_viewport_size({"width": 320, "height": 640})
    session.page.wait_for_function("""() => [...document.querySelectorAll(".canvas svg")].every(
        svg => svg.viewBox.baseVal.width === svg.parentElement.clientWidth)""")
    assert not session.has_horizontal_overflow()
    assert session.errors == []


def test_text_contains_worked_example_values(session):
    page = session.page
    text = " ".join(page.locator("main").inner_text().split())
    for expected in (
        "price = 961 − 112 × age",
        "R² = 0.99 on six laptops R² = −1.33 on four others",
        "off by €76.5 on average",
        "J is 87% of the total length, but 99% of the total area",
        "18,005 square euros",
        "give about 1.25. Ours give 134 ÷ 76.5 = 1.75",
        "MAE by 5.9, RMSE by 8.6 and MSE by 74",
        "MAE of €76.4 and an R² of −1.32",
        "age, memory €2.22 €7.78",
        "MAE €59, RMSE €95.7, R² 0.68",
        "a teaching table",
        "The larger table is synthetic",
    ):
        assert expected in text


def test_feature_table_agrees_with_text(session):
    cells = session.page.locator(".feature-table td").all_inner_texts()
    maes = [float(cell.removeprefix("€")) for cell in cells]
    age, memory, battery = maes[:3], maes[3:6], maes[6:]
    assert [new < old for new, old in zip(memory, age, strict=True)] == [True, True, False]
    for first, second, third in zip(age, memory, battery, strict=True):
        assert abs(third - second) < abs(second - first) / 5  # battery adds little beside memory


def test_commands_reproduce_lesson_values(session, run_cli, tmp_path):
    page = session.page
    with page.expect_download() as download:
        page.get_by_role("link", name="laptops.csv").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert pl.read_csv(path)["laptop"].to_list() == list("ABCDEFGHIJ")

    fit, score, check, evaluate = page.locator("pre").all_inner_texts()
    folds, split = page.locator(".habits p code").all_inner_texts()
    for command, status, expected_texts in [
        (fit, 0, ["76.4"]),
        (fit.replace(split, folds), 0, ["95.7"]),
        (score, 0, ["76.5", "134", "-1.33"]),
        (check, 1, ["-1.33"]),
        (evaluate, 0, ["76.5", "134", "-1.33", " J "]),
    ]:
        program, *arguments = shlex.split(command)
        result = run_cli(*arguments)
        assert (program, result.returncode) == ("offby", status), result.stderr
        output = result.stdout.replace("−", "-")
        assert [text for text in expected_texts if text not in output] == [], output


def test_doubled_text_size_fits_phone(open_page, lesson_file):
    session = open_page(lesson_file, viewport={"width": 390, "height": 800})
    session.page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert not session.has_horizontal_overflow()
