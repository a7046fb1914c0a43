import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import offby
from offby import InputError
from tests.io.tables import read_columns, read_notes, write_file, write_workbook

HEADER = ["y", "p"]


def test_digits_and_id_text_are_preserved():
    rows = [["007", 1 / 3, 1e-12], [7, 1e22, 2], ["NA", 0.1, 3]]
    columns = read_columns(write_workbook(data=[["id", *HEADER], *rows]))
    assert columns["id"] == ["007", "7", "NA"]
    assert (columns["y"], columns["p"]) == ([1 / 3, 1e22, 0.1], [1e-12, 2, 3])


def test_decimal_separator_applies_only_to_text_cells():
    data = write_workbook(
        data=[[*HEADER, "x"], [1.234, 1.234, 1.234], ["1.234", 2.5, 5.678], ["2,5", 1, 1]]
    )
    for options in ({}, {"decimal": ","}):
        columns = read_columns(data, **options)
        assert columns["y"] == [1.234, 1234, 2.5]
        assert (columns["p"], columns["x"]) == ([1.234, 2.5, 1], [1.234, 5.678, 1])


def test_unscored_columns_keep_their_types():
    columns = read_columns(
        write_workbook(data=[[*HEADER, "a", "b", "c"], [1, 2, 3, True, date(2024, 1, 2)]])
    )
    assert (columns["a"], columns["b"], columns["c"]) == ([3], ["true"], ["2024-01-02"])


@pytest.mark.parametrize(
    ("cell", "expected_text"), [("about 3", "about 3"), (date(2024, 1, 2), "2024-01-02")]
)
def test_invalid_cell_error_names_sheet_row(cell, expected_text):
    data = write_workbook(data=[[], [], HEADER, [1, 2], [], [cell, 2]])
    with pytest.raises(InputError, match=f't.xlsx, row 6: column "y" holds "{expected_text}"'):
        offby.score("y", "p", data=data)


def test_multiple_matching_sheets_require_sheet_option():
    data = write_workbook(empty=[], Jan=[HEADER, [1, 2]], Feb=[HEADER, [1, 4]])
    with pytest.raises(InputError, match=r'"Jan" and "Feb". Choose one with sheet='):
        offby.score("y", "p", data=data)
    assert offby.score("y", "p", data=data, sheet="feb").mae == 3
    with pytest.raises(InputError, match='no sheet "Mar"'):
        offby.score("y", "p", data=data, sheet="Mar")
    with pytest.raises(InputError, match="is empty"):
        offby.score("y", "p", data=data, sheet="empty")


def test_formatted_blank_cells_do_not_count_towards_cell_limit():
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_row(1, 0, [1, 2])
        sheet.write_blank(9999, 16_000, None, workbook.add_format({"bold": True}))
    assert offby.score("y", "p", data="t.xlsx").n == 1


def test_corrupt_workbook_is_rejected():
    content = Path(write_workbook(data=[HEADER, [1, 2]])).read_bytes()
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr("t.csv", "y,p\n1,2\n")
    for data in (write_file(content[: len(content) // 2], "cut.xlsx"), "other.zip"):
        with pytest.raises(InputError, match=r"not (a whole|an) xlsx workbook"):
            offby.score("y", "p", data=data)
    with pytest.raises(InputError, match="xls or password-protected workbook"):
        offby.score("y", "p", data=write_file(b"\xd0\xcf\x11\xe0" + bytes(600), "old.xls"))


def write_sheet(rows, *edits, **options):
    """Write `rows`, then call each `(method, *arguments)` of `edits` on the worksheet."""
    with xlsxwriter.Workbook("t.xlsx", options) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        for method, *arguments in edits:
            getattr(sheet, method)(*arguments)
    return "t.xlsx"


def replace_in_workbook(old, new):
    with zipfile.ZipFile("t.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in parts.values())
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize("offset", [0, 2])
def test_merged_index_labels_apply_to_each_row(offset):
    index = pd.MultiIndex.from_product([["north", "south"], [2024], [*"abc"]], names=[*"grs"])
    values = {"y": [10, 20, 30, 40, 50, 60], "p": [11, 24, 34, 41, 58, 68]}
    pd.DataFrame(values, index).to_excel("t.xlsx", startrow=offset, startcol=offset)
    groups = offby.score_by("y", "p", by=["g", "r"], data="t.xlsx")
    assert groups.select("g", "r", "mae").rows() == [("north", 2024, 3), ("south", 2024, 17 / 3)]


def test_merged_header_cells_are_one_row():
    rows = [["", "y", "p"], [], ["a", 1, 2]]
    merges = [("merge_range", 0, index, 1, index, name) for index, name in enumerate("gyp")]
    assert read_columns(write_sheet(rows, *merges)) == {
        "g": ["a"],
        "y": [1],
        "p": [2],
        "locator": [3],
    }


def test_merged_scored_cell_is_not_repeated():
    data = write_sheet([HEADER, [None, 2], [None, 3]], ("merge_range", "A2:A3", 5))
    assert read_columns(data)["y"] == [5, None]


@pytest.mark.parametrize("value", [b"<v>0</v>", b"<v/>", b"<v></v>", b""])
def test_uncalculated_formula_is_rejected_only_in_named_column(value):
    write_sheet([[*HEADER, "x"], [1, 3, "=10*A2"], [2, 4, "=10*A3"]])
    replace_in_workbook(b"</f><v>0</v>", b"</f>" + value)
    assert read_columns("t.xlsx")["x"] == ["=10*A2", "=10*A3"]
    with pytest.raises(InputError, match=r'(?s)row 2: column "x" .*"=10\*A2".*recalculate'):
        offby.score("y", "x", data="t.xlsx", missing="drop")
    with pytest.raises(InputError, match="recalculate"):
        offby.score_by("y", "p", by="x", data="t.xlsx")


def test_calculated_formula_gives_saved_value():
    write_sheet(
        [HEADER, [1], [0]], ("write_formula", "B2", "=10*A2", None, 10), ("write", "B3", "=A3")
    )
    replace_in_workbook(b' fullCalcOnLoad="1"', b"")
    assert read_columns("t.xlsx")["p"] == [10, 0]


@pytest.mark.parametrize("values", [(3, 6), (0, 0)], ids=["calculated", "uncalculated"])
def test_row_with_sum_formula_requires_totals_option(values):
    rows = [["id", *HEADER], ["a", 1, 2], ["b", 2, 4], ["IT"], ["c", 5, 8]]
    formulas = [
        ("write_formula", f"{c}4", f"=SUM({c}2:{c}3)", None, v)
        for c, v in zip("BC", values, strict=True)
    ]
    data = write_sheet(rows, *formulas)
    with pytest.raises(InputError, match=r'(?s)row 4: .*totals="drop"'):
        offby.score("y", "p", data=data)
    assert read_columns(data, totals="drop")["id"] == ["a", "b", "c"]


def test_formula_over_another_column_is_data():
    rows = [HEADER, [1, 1], [3, 1], [4]]
    assert read_columns(write_sheet(rows, ("write_formula", "B4", "=SUM(A2:A3)", None, 4)))[
        "p"
    ] == [1, 1, 4]


def test_error_cells_are_text():
    write_sheet([[*HEADER, "x"], [1, 2]], ("write_formula", "C2", "=A2", None, "#N/A"))
    replace_in_workbook(b"#N/A", b"#SPILL!")
    assert read_columns("t.xlsx") == {"y": [1], "p": [2], "x": ["#SPILL!"], "locator": [2]}


def test_hidden_sheet_is_named_in_note():
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        workbook.add_worksheet().write(0, 0, "Summary")
        workbook.add_chartsheet().set_chart(chart := workbook.add_chart({"type": "line"}))
        chart.add_series({"values": "=old!A2:A2"})
        sheet = workbook.add_worksheet("old")
        sheet.write_row(0, 0, HEADER)
        sheet.write_row(1, 0, [1, 2])
        sheet.hide()
    assert read_notes("t.xlsx") == [("hidden_sheet", {"table": "t.xlsx", "sheet": "old"})]
    assert read_notes("t.xlsx", sheet="old") == []


@pytest.mark.parametrize("date_1904", [False, True])
def test_time_of_day_has_no_date(date_1904):
    rows = [[*HEADER, "a", "b"], [1, 2, time(9, 30), time(9, 30)], [1, 2, time(0), time(1, 2, 3)]]
    columns = read_columns(write_sheet(rows, default_date_format="hh:mm", date_1904=date_1904))
    assert (columns["a"], columns["b"]) == (["09:30", "00:00"], ["09:30:00", "01:02:03"])


def test_stored_numbers_follow_decimal_separator_of_text_in_same_column():
    data = write_workbook(data=[[*HEADER, "x"], [1, 2, 1.234], [1, 2, "2,5"]])
    assert read_columns(data)["x"] == ["1,234", "2,5"]


def test_duration_has_no_date():
    rows = [[], [*HEADER, "a"], [1, 2, timedelta(hours=36)], [1, 2, timedelta(minutes=5)]]
    data = write_sheet(rows, default_date_format="[h]:mm")
    assert read_columns(data)["a"] == ["36:00:00", "00:05:00"]
