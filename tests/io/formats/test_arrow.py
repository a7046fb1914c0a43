"""Column types that Polars cannot cast to text, or cannot represent at all."""

from datetime import datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import offby
from offby import InputError

# In each column, the first two cells are equal and the third differs.
INDICES = [0, 0, 1]
HOURS = pa.array([0, 3600], pa.timestamp("s", "+05:30"))
COLUMNS = {
    "period": pa.array(pd.period_range("2024-01", periods=2, freq="M")),
    "interval": pa.array(pd.interval_range(0, 2)),
    "json": pa.array(["{}", "[]"], pa.json_()),
    "uuid": pa.array([b"\xff" * 16, b"\x00" * 16], pa.uuid()),
    "decimal256": pa.array([Decimal("1.5"), Decimal("2.5")], pa.decimal256(50, 2)),
    "offset": HOURS,
    "nested offset": pa.ListArray.from_arrays([0, 1, 2], HOURS),
    "float16": pa.array([1.0, 2.0]).cast(pa.float16()),
    "map": pa.array([[("a", 1)], [("b", 1)]], pa.map_(pa.string(), pa.int8())),
    "struct": pa.array([{"a": 1}, {"a": 2}]),
    "duration": pa.array([timedelta(1), timedelta(2)]),
    "time": pa.array([time(1), time(2)]),
}


def write_parquet(table):
    pq.write_table(table, "t.parquet")
    return "t.parquet"


def write_ipc(table, create_writer=pa.ipc.new_file):
    with create_writer("t.arrow", table.schema) as writer:
        writer.write_table(table)
    return "t.arrow"


CONTAINERS = {
    "Parquet": write_parquet,
    "IPC file": write_ipc,
    "IPC stream": lambda table: write_ipc(table, pa.ipc.new_stream),
    "Arrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
}


def make_table(name):
    return pa.table({"y": [1, 2, 6], "p": [2, 3, 4], "c": COLUMNS[name].take(INDICES)})


@pytest.mark.parametrize("name", COLUMNS)
def test_any_type_can_be_unused_or_id_or_group(name, capfd):
    data = write_parquet(make_table(name))
    assert offby.evaluate("y", "p", data=data).scores.mae == 4 / 3
    report = offby.evaluate("y", "p", data=data, id="c", group="c", by="c")
    assert report.worst[0].id != report.worst[1].id == report.worst[2].id
    assert sorted(report.groups["mae"]) == [1, 2]
    assert len(report.to_dict()["groups"]) == 2
    assert not capfd.readouterr().err  # a panic prints there, even if it is caught


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("name", "label"),
    [("period", "2024-02"), ("decimal256", "2.5"), ("offset", "1970-01-01 06:30:00")],
)
def test_unusual_type_keeps_its_value(container, name, label):
    groups = offby.score_by("y", "p", by="c", data=CONTAINERS[container](make_table(name)))
    assert groups["mae"].to_list() == [1, 2]
    assert groups["c"][1].startswith(label)


def test_fractional_offset_keeps_local_hour():
    data = write_parquet(pa.table({"t": HOURS.take([0, 1] * 5), "y": [5, 6] * 5}))
    model = offby.fit("y", "t:hour", data=data, leads=False).model
    times = [datetime(2024, 1, 1, 6), datetime(2024, 1, 1, 5)]
    assert model.predict({"t": times}) == pytest.approx([6, 5])


def test_missing_pyarrow_is_named(monkeypatch):
    monkeypatch.setattr("offby.io.formats.arrow.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        offby.score("y", "p", data=write_parquet(make_table("offset")))


def test_period_column_orders_rows_in_time():
    report = offby.evaluate("y", "p", data=write_parquet(make_table("period")), time="c")
    assert [period.start for period in report.periods] == ["2024-01-01", "2024-02-01"]
