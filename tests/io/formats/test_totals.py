import numpy as np
import polars as pl
import pytest

import offby
from offby import InputError
from offby.io.formats.grid.total_labels import find_total_labels
from tests.io.tables import read_columns, read_notes, write_file, write_workbook

pytestmark = pytest.mark.filterwarnings("ignore::offby.InputWarning")
ROWS = ["a,1,2", "b,2,2", "c,4,6"]  # the sums are 7 and 10, and the MAE is 1


def score_file(lines, header="id,y,p", **options):
    return offby.score("y", "p", data=write_file([header, *lines]), **options)


def test_trailing_total_is_excluded_and_counted():
    with pytest.warns(offby.InputWarning, match="line 5"):
        scores = score_file([*ROWS, "Total,7,10"])
    assert (scores.n, scores.dropped) == (3, 1)
    assert read_notes("t.csv") == [("totals_rows", {"location": "t.csv, line 5", "row_count": 1})]


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize(
    ("ending", "totals_count"),
    [
        (["Grand Total,42,60"], 1),
        (["SUMME,42,60"], 1),
        (["Total,42,"], 1),
        (["Total (18 shops),42,60"], 1),
        (["", "Total,42,60", "Average,2.33,3.33"], 2),
        (["Total,42,60", *[",,"] * 30], 1),
    ],
)
def test_trailing_totals_are_excluded(ending, totals_count):
    scores = score_file(ROWS * 6 + ending)
    assert (scores.n, scores.dropped, scores.mae) == (18, totals_count, 1)


def test_total_label_is_detected_in_any_column():
    lines = ["x,x,x,1,2,a", "x,x,x,2,2,b", "x,x,x,4,6,c", "x,x,x,7,10,Total"]
    assert score_file(lines, header="a,b,c,y,p,id").n == 3


def test_mean_row_ignores_missing_cells():
    scores = score_file([*ROWS, "d,,2", "Average,2.33,3"], missing="drop")
    assert (scores.n, scores.dropped) == (3, 2)


def test_total_is_excluded_from_every_pass():
    report = offby.evaluate("y", "p", data=write_file(["id,y,p", *ROWS, "Total,7,10"]), id="id")
    assert sorted(row.id for row in report.worst) == ["a", "c"]
    rows = [["id", "y", "p"], ["a", 1, 2], ["b", 2, 2], ["c", 4, 6], ["Total", 7, 10]]
    assert offby.score("y", "p", data=write_workbook(data=rows)).n == 3


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize(
    ("lines", "line", "data_row_count"),
    [
        ([*ROWS, "Total,70,10"], 5, 3),
        (["Total,42,60", *ROWS * 6], 2, 18),
        ([*ROWS, "Subtotal,7,10"] * 3 + ["Total,21,30"], 5, 9),
        ([*ROWS, "Total Recall,5,6", "East Total,12,16", "d,3,4", "West Total,3,4"], 6, 5),
        ([*ROWS * 2, "Subtotal,6,8", *ROWS], 8, 9),
        (["Total,7,10", *ROWS, "Total,21,30", *ROWS * 3], 2, 12),
        ([*ROWS * 2, "Yhteensä,14,20"], 8, 6),
        ([*ROWS * 2, "IT,14,20", *ROWS, "HR,7,10", "All,21,30"], 8, 9),
        ([*ROWS, ",7,10"], 5, 3),
        ([f"x,{y},{y + 1}" for y in (1, 2, 3)] + ["Subtotal,6,9"] + ROWS, 5, 6),
    ],
)
def test_possible_total_requires_totals_option(lines, line, data_row_count):
    with pytest.raises(InputError, match=f'(?s)line {line}: .*totals="keep"'):
        score_file(lines)
    kept, dropped = score_file(lines, totals="keep"), score_file(lines, totals="drop")
    assert (kept.n, kept.dropped) == (len(lines), 0)
    assert (dropped.n, dropped.dropped, dropped.mae) == (data_row_count, len(lines) - dropped.n, 1)


def test_doubling_sequence_is_not_excluded_silently():
    lines = [f"{y},{2 * y}" for y in (1, 1, 2, 4, 8, 16, 32)]
    with pytest.raises(InputError, match="line 8: "):
        score_file(lines, header="y,p")
    assert score_file(lines, header="y,p", totals="keep").mae == pytest.approx(64 / 7)


def test_labelled_totals_do_not_make_coincidences_totals():
    section = ["a,1,2", "b,2,4", "c,3,6", "Subtotal,6,12"]
    assert score_file(section * 3, totals="drop").n == 9


def test_totals_above_their_rows_are_never_scored_silently():
    lines = ["East Total,7,10", *ROWS, "West Total,21,30", *ROWS * 3]
    for totals in (None, "drop"):
        with pytest.raises(InputError, match=r'line 2: .*"East Total"'):
            score_file(lines, totals=totals)


@pytest.mark.parametrize("label", ["Subtotal", "SUBTOTAL", "sub-total"])
def test_subtotal_is_detected_in_inner_chunk(monkeypatch, label):
    monkeypatch.setattr("offby.io.formats.text_file.CHUNK_BYTES", 3000)
    lines = [*ROWS * 500, f"{label},7,10", *ROWS * 500]
    with pytest.raises(InputError, match="line 1,502: "):
        score_file(lines)
    assert score_file(lines, totals="drop").n == 3000


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize(
    "lines",
    [
        [*ROWS, "d,7,10"],
        [*ROWS, "Total Recall,5,5"],
        ["Total,9,9", *ROWS, "Total,5,5"],
        [*ROWS, "Average,9,9"],
        ["a,1,1", "b,3,3", "Average,2,2", "c,2,2", "Average,2,2"],
        ["a,0,0"] * 9,
    ],
)
def test_data_resembling_total_is_scored(lines):
    assert score_file(lines).n == len(lines)


def test_random_counts_are_not_taken_for_totals():
    rng = np.random.default_rng(0)
    for _ in range(30):
        y = rng.poisson(rng.lognormal(0, 1.5, 200))
        pl.DataFrame({"y": y}).write_csv("t.csv")
        assert read_columns("t.csv", numeric_columns=["y"])["y"] == y.tolist()


def test_predict_requires_totals_option_for_labelled_row():
    model = offby.fit("y", "p", data={"p": [0, 1, 2], "y": [1, 3, 5]}).model
    data = write_file(["id,y,p", *ROWS, "Total,7,10"])
    with pytest.raises(InputError, match="line 5: "):
        model.predict(data)
    assert model.predict(data, totals="drop") == pytest.approx([5, 5, 13])
    assert model.predict(data, totals="keep") == pytest.approx([5, 5, 13, 21])


def test_totals_flag_is_named_and_applied(run_cli):
    data = write_file(["id,actual,predicted", *ROWS, "Subtotal,7,10", *ROWS])
    assert "--totals drop" in run_cli("score", data).stderr
    assert '"n": 6' in run_cli("score", data, "--totals", "drop", "--json").stdout


def test_find_total_labels_ignores_prose():
    prose = "The total of " + "many words " * 10
    cells = pl.DataFrame({"item": ["a", None, "c"], "note": [prose, prose, "East total"]})
    assert find_total_labels(cells).to_list() == [None, "", "East total"]
