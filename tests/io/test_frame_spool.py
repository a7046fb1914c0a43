import polars as pl
import pytest

from offby.io import frame_spool
from offby.io.formats.text_file import TextFile
from offby.io.opening import open_table
from tests.io.tables import write_file


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize(
    ("condition", "expected_read_count"),
    [("default", 0), ("too large", 1), ("unwritable", 1), ("single pass", 1)],
)
def test_second_pass_is_identical_with_or_without_spool(
    monkeypatch, condition, expected_read_count
):
    data = write_file(["g,h,y,x", *["a,b,1.5,c", "é,,NA,d"] * 5])
    table = open_table(data, [["y"]], None, {}, drop_missing=True)
    table.is_single_pass = condition == "single pass"
    if condition == "too large":
        monkeypatch.setattr(frame_spool, "MAX_SPOOL_BYTES", 100)
    if condition == "unwritable":
        monkeypatch.setattr("tempfile.tempdir", "absent")

    def read_pass(columns):
        frame = pl.concat(table.iter_indexed_frames(columns, ["y"]), how="diagonal_relaxed")
        return frame.to_dict(as_series=False)

    def iter_counted_chunks(*arguments, **keywords):
        reads.append(arguments)
        return iter_chunks(*arguments, **keywords)

    expected, reads, iter_chunks = read_pass(["y", "g", "h"]), [], TextFile.iter_chunks
    del expected["h"]
    monkeypatch.setattr(TextFile, "iter_chunks", iter_counted_chunks)
    assert read_pass(["y", "g"]) == expected
    assert len(reads) == expected_read_count
    assert read_pass(["y", "x"])["x"] == ["c", "d"] * 5
