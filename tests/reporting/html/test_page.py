"""The content of the page and the notebook summary, without a browser."""

import gzip
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import offby
from offby.reporting.html.charts.primitives import COLORS
from offby.reporting.html.templating import read_asset
from tests.datasets import load_laptops
from tests.reporting import reports


def unpack_element(page, element_id):
    byte_count, digits = re.search(f'id="{element_id}">(.*?)</script>', page)[1].split()
    alphabet = "".join(map(chr, range(35, 127))).replace("<", "")
    pairs = zip(digits[::2], digits[1::2], strict=True)
    bits = "".join(f"{91 * alphabet.index(a) + alphabet.index(b):013b}" for a, b in pairs)
    size = int(byte_count)
    return gzip.decompress(int(bits[: 8 * size], 2).to_bytes(size)).decode()


def extract_steps(report):
    return re.findall(r"<span>= (.*?)</span>", report.to_html())


def test_calculation_steps_match_laptop_example():
    steps = extract_steps(reports.evaluate_laptops())
    assert {"(267 + 25 + 9 + 5) ÷ 4", "306 ÷ 4", "72,020 ÷ 4", "1 − 18,005 ÷ 7,725"} <= set(steps)


def test_weighted_calculation_steps_divide_by_total_weight():
    steps = extract_steps(offby.evaluate([1, 5, 9], [2, 3, 9], sample_weight=[1, 3, 6]))
    assert {"7 ÷ 10", "13 ÷ 10"} <= set(steps)


@pytest.fixture(scope="module")
def large_report():
    rng, row_count = np.random.default_rng(1), 20_000
    table = pl.DataFrame({"y": rng.normal(size=row_count), "p": rng.normal(size=row_count)})
    row = pl.int_range(row_count).cast(pl.String)
    table = table.with_columns(
        id="é" * 300 + "id#" + row, private="private=" + row, shown="shown=" + row, key=row
    )
    return offby.evaluate("y", "p", data=table, id="id", by="key", show="shown", leads=False)


def test_page_of_large_table_is_small_and_states_sampling(large_report):
    text = large_report.to_html()
    assert len(text.encode()) < 2_000_000
    assert "Drawn from 20,000 rows: the worst 50, and a random sample of 2,950 others." in text
    assert "the 40 of 20,000 groups" in text


def test_page_contains_only_displayed_cells(large_report):
    page = large_report.to_html()
    text = page + unpack_element(page, "charts")
    assert set(re.findall(r"shown=\d+", text)) == {
        row.columns["shown"] for row in large_report.worst
    }
    assert "private=" not in text
    assert len(set(re.findall(r"id#\d+", text))) == 3000
    assert all(row.id in page for row in large_report.worst)


@pytest.mark.parametrize("name", reports.DEGENERATE_INPUTS)
def test_page_of_degenerate_input_has_no_raw_nan(name):
    page = offby.check(reports.evaluate_degenerate(name)).to_html()
    main = re.sub("<[^>]*>", " ", page[page.index("<main>") : page.index("</main>")])
    labels = re.findall(r'"(?:hover)?text":\[?"[^"]*"', unpack_element(page, "charts"))
    assert labels
    assert not reports.NON_FINITE.search(" ".join([main, *labels]))


def test_page_with_random_ids_and_feature_line_is_under_two_megabytes():
    rng = np.random.default_rng(0)
    x, ids = rng.normal(size=4000), [rng.bytes(18).hex() for _ in range(4000)]
    table = pl.DataFrame({"x": x, "y": x + rng.normal(size=4000), "id": ids})
    assert len(offby.fit("y", ["x"], data=table, id="id").to_html().encode()) < 2_000_000


def test_check_page_lists_each_failure_first():
    page = offby.check(
        reports.evaluate_laptops(), max_mae=76.49, min_r2=0.5, max_rmse=200
    ).to_html()
    table = page[page.index("Failed 2 of 3 checks.\n</h1>") : page.index("1 check passed")]
    cells = re.findall(r"<td[^>]*>([^<\n]*)</td>", table)
    assert cells == [
        *("MAE at most", "76.5", "76.49", "0.01 over"),
        *("R² at least", "-1.33", "0.5", "1.8 under"),
    ]


def test_similar_long_names_differ_and_have_full_title():
    names = [f"Northern Distribution Centre {code} Regional Operations" for code in ("A17", "B42")]
    report = offby.evaluate([1, 2], [3, 3], by=names)
    headings = re.findall(r'<th scope="row"[^>]* title="(.*?)">(.*?)</th>', report.to_html())
    assert [title for title, _ in headings] == names
    labels = report.plot("groups").layout.annotations
    for code, (_, text), label in zip(("A17", "B42"), headings, labels, strict=False):
        assert code in text
        assert code in label.text
    assert names[0] in labels[0].hovertext.replace("<br>", " ")


def test_only_fit_page_says_that_predictions_stay_fixed():
    assert "predictions stay fixed" in reports.fit_laptops().to_html()
    assert "predictions stay fixed" not in reports.evaluate_laptops().to_html()


def test_to_html_returns_page_without_path(tmp_path):
    report = reports.evaluate_laptops()
    assert report.to_html(tmp_path / "report.html") is None
    assert report.to_html() == (tmp_path / "report.html").read_text(encoding="utf-8")


def test_summary_is_small_with_scoped_styles_and_no_script(large_report):
    for result in (large_report, reports.evaluate_markup(), reports.fit_laptops()):
        text = result._repr_html_()
        assert len(text.encode()) < 100_000
        assert not re.search("<script|<img", text)
    rules = re.findall(r"^([^{\n]+)\{", read_asset("summary.css"), re.MULTILINE)
    selectors = [selector.strip() for rule in rules for selector in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".offby-summary"}


def test_summary_contains_verdict_and_equation():
    assert reports.evaluate_laptops().verdict in reports.evaluate_laptops()._repr_html_()
    assert "961" in reports.fit_laptops()._repr_html_()


def test_to_html_refuses_to_overwrite_input(tmp_path):
    path = tmp_path / "laptops.csv"
    load_laptops().write_csv(path)
    with pytest.raises(offby.InputError, match="one of the inputs"):
        offby.evaluate("price", "predicted", data=path).to_html(path)
    assert pl.read_csv(path).equals(load_laptops())


def test_jinja_and_plotly_are_imported_lazily(tmp_path):
    code = (
        "import sys, offby; report = offby.evaluate([1, 2, 4], [1, 3, 3]);"
        "assert 'jinja2' not in sys.modules; report.to_html('page.html');"
        "assert 'plotly' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def compute_luminance(color):
    channels = np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_colors_meet_contrast_ratio():
    screen = read_asset("base.css").partition("@media print")[0]
    dark = dict(re.findall(r"--([\w-]+): (#\w{6})", screen))
    assert dark != COLORS
    for colors in (COLORS, dark):
        for name in colors.keys() - {"paper", "card", "wash", "rule", "highlight"}:
            for background in ("paper", "card"):
                low, high = sorted(
                    compute_luminance(colors[key]) + 0.05 for key in (name, background)
                )
                assert high / low >= 4.5, (name, background)
