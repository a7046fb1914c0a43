from datetime import date

import polars as pl
import pytest

import offby
from tests.reporting.reports import evaluate_laptops, evaluate_sales


def test_worst_table_lists_rows_by_absolute_error():
    rows = evaluate_laptops().worst_table().select("id", "error").rows()
    assert rows == [("J", -267), ("H", -25), ("G", 9), ("I", -5)]


def test_worst_table_renames_conflicting_column():
    data = {"y": [1, 2], "p": [1, 5], "error": ["none", "timeout"]}
    table = offby.evaluate("y", "p", data=data).worst_table()
    assert table.select("error", "error (table)").rows() == [(-3, "timeout")]


@pytest.mark.parametrize("suffix", [None, "csv", "parquet"])
def test_worst_table_keeps_column_types(suffix, tmp_path):
    cells = pl.DataFrame({
        "id": [2**60 + 1, 7], "rooms": [3, None], "area": [1.5, 2.0], "zip": ["02139", "10001"],
        "sold": [date(2024, 1, 31), date(2024, 2, 1)], "floor": ["2", "ground"],
    })  # fmt: skip
    data = frame = cells.with_columns(y=pl.Series([9, 2]), p=1)
    if suffix:
        data = tmp_path / f"sales.{suffix}"
        getattr(frame, f"write_{suffix}")(data)
    table = offby.evaluate("y", "p", data=data, id="id").worst_table().select(cells.columns)
    assert (table.schema, table.rows()) == (cells.schema, cells.rows())


def test_worst_table_keeps_declared_strings():
    data = {"y": [9, 2], "p": [1, 1], "code": ["12", "13"]}
    assert offby.evaluate("y", "p", data=data).worst_table()["code"].to_list() == ["12", "13"]


def test_leads_table_has_same_schema_when_empty():
    empty, filled = evaluate_laptops().leads_table(), evaluate_sales().leads_table()
    assert empty.is_empty()
    assert empty.schema == filled.schema
    assert filled["columns"][0].to_list() == ["screen"]
