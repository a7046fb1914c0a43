"""Several files, directories, globs and standard input."""

import gzip
import json
import os
import threading
from pathlib import Path

import polars as pl
import pytest

import offby
from offby import InputError
from offby.io.formats import polars_scan
from offby.io.opening import open_table
from tests.io.tables import read_columns, read_notes, write_file, write_workbook


@pytest.fixture
def mixed_directory():
    write_file(["g,y,p", "1,1,2"], "runs/a.csv")
    write_file(gzip.compress(b"Title\nP;Y;G;extra\n2,5;0,5;1;x\n"), "runs/b.csv.gz")
    pl.DataFrame({"g": [1], "y": [0], "p": [3]}).write_parquet("runs/c.parquet")
    write_file('{"g": 2, "y": 0, "p": 4}', "runs/deep/d.jsonl")
    write_workbook("runs/e.xlsx", data=[["g", "y", "p"], [2, 0, 5]])
    for name in ("_SUCCESS", ".a.csv", "_temporary/a.csv", "~$e.xlsx"):
        write_file("not a table", f"runs/{name}")


@pytest.mark.usefixtures("mixed_directory")
@pytest.mark.parametrize("data", ["runs", Path("runs"), "runs/*", ["runs/*.*", "runs/deep"]])
def test_mixed_formats_are_concatenated(data):
    scores = offby.score("y", "p", data=data)
    assert (scores.n, scores.mae) == (5, 3)


@pytest.mark.usefixtures("mixed_directory")
def test_group_key_is_equal_across_dtypes():
    groups = offby.score_by("y", "p", by="g", data="runs")
    assert groups.select("n", "mae").rows() == [(3, 2), (2, 4.5)]
    assert offby.evaluate("y", "p", data="runs", by="g").worst[0].id == "runs/e.xlsx, row 2"


@pytest.mark.usefixtures("mixed_directory")
def test_absent_column_is_null_unless_required():
    assert read_columns("runs")["extra"] == [None, "x", None, None, None]
    with pytest.raises(InputError, match=r'runs/a.csv has no column "extra"'):
        offby.score_by("y", "p", by="extra", data="runs")


def test_conflicting_dtypes_are_promoted():
    pl.DataFrame({"y": 1, "p": 2, "a": 1, "b": 1.0, "c": [[1]], "d": [[1]]}).write_parquet("one")
    pl.DataFrame({"y": 1.5, "p": "2", "a": 1.5, "b": "1", "c": True}).write_parquet("two")
    columns = read_columns(["one", "two"])
    assert [columns[name] for name in "abcd"] == [
        [1, 1.5],
        ["1", "1"],
        ["[1]", "true"],
        [[1], None],
    ]
    assert offby.evaluate("y", "p", data=["one", "two"]).scores.mae == 0.75


@pytest.mark.parametrize("line", ["1,x", "1,2,3"])
def test_invalid_row_error_names_file(line):
    data = [write_file(["y,p", "1,2"], "a.csv"), write_file(["y,p", "1,2", line], "b.csv")]
    with pytest.raises(InputError, match=r"^b.csv, line 3: "):
        offby.score("y", "p", data=data)


@pytest.mark.parametrize("writer", ["write_parquet", "write_csv"])
def test_hive_partitions_become_text_columns(writer):
    for store in ("007", "7", "New%20York", "__HIVE_DEFAULT_PARTITION__"):
        Path(f"lake/store={store}").mkdir(parents=True)
        path = f"lake/store={store}/part.{writer.removeprefix('write_')}"
        getattr(pl.DataFrame({"y": [1], "p": [2]}), writer)(path)
    assert read_columns("lake")["store"] == ["007", "7", "New York", None]
    assert offby.score_by("y", "p", by="store", data="lake/store=7")["store"].to_list() == ["7"]


def test_invalid_paths_raise():
    write_file(["y,p", "1,2"], "runs/a.csv")
    Path("empty").mkdir()
    Path("links").mkdir()
    Path("links/gone.csv").symlink_to("nowhere.csv")
    for data, message in [
        ("absent.csv", "No file matches absent.csv"),
        ("", "No file matches"),
        ("a\0/*", "No file matches"),
        ("x" * 300, "No file matches"),
        ("empty", "contains no tables"),
        ("links", "gone.csv cannot be read"),
        ("links/*", "gone.csv cannot be read"),
        (["runs", "./runs/a.csv"], "listed twice"),
    ]:
        with pytest.raises(InputError, match=message):
            offby.score("y", "p", data=data)


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_truncated_binary_file_is_rejected(writer):
    getattr(pl.DataFrame({"y": range(999), "p": range(999)}), writer)("whole")
    content = Path("whole").read_bytes()
    with pytest.raises(InputError, match="cut cannot be read"):
        offby.score("y", "p", data=write_file(content[: len(content) // 2], "cut"))


def test_row_locators_continue_across_windows(monkeypatch):
    monkeypatch.setattr(polars_scan, "_MAX_WINDOW_ROWS", 4)
    pl.DataFrame({"y": range(10), "p": [0] * 9 + [None]}).write_parquet("t", row_group_size=3)
    assert read_columns("t")["y"] == list(range(10))
    with pytest.raises(InputError, match="t, row 10: "):
        offby.score("y", "p", data="t")


@pytest.mark.parametrize(
    ("row_group_size", "min_window_rows", "expected_size"),
    [(60, 1, 180), (600, 1, 150), (600, 250, 300), (600, 999, 600)],
)
def test_window_size_aligns_with_row_groups(
    monkeypatch, row_group_size, min_window_rows, expected_size
):
    monkeypatch.setattr(polars_scan, "_MIN_PARTIAL_WINDOW_ROWS", min_window_rows)
    monkeypatch.setattr(polars_scan, "_MAX_WINDOW_BYTES", 100_000)  # 194 of these rows
    texts = pl.DataFrame({"text": [f"{row:0500}" for row in range(24_000)]})
    texts.to_pandas().to_parquet("t", row_group_size=row_group_size)
    parts = list(polars_scan.LazyTable(pl.scan_parquet("t"), "t", {}).iter_raw_frames(["text"]))
    assert {len(part) for part in parts[:-1]} == {expected_size}
    assert pl.concat(parts)["text"].equals(texts["text"])


def test_standard_input_supports_multiple_passes(run_cli):
    result = run_cli("evaluate", "-", "--json", input="y_true;y_pred\n1,5;2\n2;4\n")
    assert json.loads(result.stdout)["scores"]["mae"] == 1.25


def test_named_pipe_is_read():
    os.mkfifo("pipe")
    writer = threading.Thread(
        target=write_file, args=(gzip.compress(b"y,p\n1,2\n1,x\n"), "pipe"), daemon=True
    )
    writer.start()
    with pytest.raises(InputError, match="pipe, line 3: "):
        offby.score("y", "p", data="pipe")
    writer.join()


def test_control_characters_in_error_are_escaped(run_cli):
    result = run_cli("score", write_file(["actual,predicted", "1,[red]\x1b[2Jx"]))
    assert (result.returncode, "\x1b" in result.stderr) == (2, False)
    assert "[red]" in result.stderr


def test_skipped_files_are_named():
    for name in ("a.csv", "b.txt", "c.csv.zip", "d.json", "_old.csv", "_SUCCESS", ".a.csv.crc"):
        write_file(["y,p", "1,2"], f"runs/{name}")
    skipped = [f"runs/{name}" for name in ("_old.csv", "b.txt", "c.csv.zip", "d.json")]
    assert read_notes("runs") == [("skipped_files", {"files": skipped})]
    assert read_notes(["runs", *skipped]) == []


@pytest.mark.parametrize("marker", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/a"])
@pytest.mark.parametrize("data", ["lake", "lake/t", "lake/t/g=1", "lake/t/*/*.parquet"])
def test_versioned_table_is_rejected(marker, data):
    write_file("{}", f"lake/t/{marker}")
    Path("lake/t/g=1").mkdir()
    pl.DataFrame({"y": [1], "p": [2]}).write_parquet("lake/t/g=1/part.parquet")
    with pytest.raises(InputError, match="is a versioned table"):
        offby.score("y", "p", data=data)


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet", "write_ipc"])
def test_file_replaced_between_passes_is_rejected(writer):
    getattr(pl.DataFrame({"y": [1, 2], "p": [3, 4]}), writer)("t")
    table = open_table("t", [["y", "p"]], None, {}, drop_missing=False)
    assert len(pl.concat(table.iter_frames(["y"], ["y"]))) == 2
    getattr(pl.DataFrame({"y": [2, 1], "p": [4, 3]}), writer)("new")
    Path("new").replace("t")
    with pytest.raises(InputError, match="t changed while it was being read"):
        list(table.iter_frames(["y"], ["y"]))


def test_closed_standard_input_is_rejected(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="Standard input is closed"):
        offby.score("y", "p", data="-")
