"""Past a limit the reader refuses clearly, also with little memory."""

import gzip
import os
import resource
import threading
import zipfile

import pytest
import xlsxwriter

import offby
from offby import InputError
from offby.io.formats.csv import table as csv_table
from offby.io.formats.excel import archive
from offby.io.prefetch import prefetch_map
from tests.io.tables import write_file


def write_oversized_line():
    """Write a small file that unpacks to one line of 4 GB."""
    return write_file(gzip.compress(b"y,p\n") + gzip.compress(b"1" * (1 << 22)) * 1000)


def write_too_many_columns():
    return write_file("y,p" + ",x" * 1_000_000 + "\n1,2" + ",0" * 1_000_000 + "\n")


def write_distant_cell():
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["y", "p"])
        sheet.write(1_048_575, 16_383, 1)
    return "t.xlsx"


@pytest.mark.parametrize(
    ("write_input", "message"),
    [
        (write_oversized_line, "a line of more than 16 MB"),
        (write_too_many_columns, "more than 20,000 columns"),
        (write_distant_cell, "spans more than 50,000,000 cells"),
    ],
)
def test_limit_is_enforced_under_memory_cap(run_cli, write_input, message):
    result = run_cli(
        *("score", write_input(), "--actual", "y", "--predicted", "p"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"},
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_workbook_uncompressed_size_is_limited(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1 << 20)
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", bytes(2 << 20))
    with pytest.raises(InputError, match="unpacks to more than"):
        offby.score("y", "p", data="t.xlsx")


def test_unclosed_quote_lookahead_is_limited(monkeypatch):
    monkeypatch.setattr("offby.io.formats.text_file.CHUNK_BYTES", 100)
    monkeypatch.setattr(csv_table, "MAX_LINE_BYTES", 1000)
    data = write_file(["id,y,p", "a,1,2", '"b,1,2', *["c,1,2"] * 999, 'd",1,2'])
    with pytest.raises(InputError, match="line 3: a quote opens here"):
        offby.score("y", "p", data=data)


def test_closing_prefetch_map_does_not_join_threads():
    started, released = threading.Event(), threading.Event()
    waits = []

    def process_item(item):
        if item == "second":
            started.set()
            waits.append(released.wait(5))

    items = prefetch_map(process_item, ["first", "second"], thread_count=1)
    assert next(items) == ("first", None)
    started.wait()
    items.close()
    assert not waits
    released.set()


def test_wide_table_with_long_cell_is_read():
    header = "y,p," + ",".join(f"x{index}" for index in range(2000))
    data = write_file([header, '1,2,"' + "a, " * 300_000 + '"' + ",0" * 1999, "1,4" + ",0" * 2000])
    assert offby.score("y", "p", data=data).mae == 2
