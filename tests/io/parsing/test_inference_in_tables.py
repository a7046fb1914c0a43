"""Inferred formats, through the public API."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import offby
from tests.io.tables import write_file


def make_hourly_table(time_zone):
    times = pl.datetime_range(
        datetime(2024, 3, 1), datetime(2024, 3, 21), "1h", time_zone=time_zone, eager=True
    )
    return pl.DataFrame({"t": times, "y": (times.dt.hour() == 8) * 50.0})


def test_hour_feature_is_local_in_every_format():
    table = make_hourly_table("America/New_York")  # includes a change to summer time
    table.write_csv("t.csv")
    for training, new in [(table, "t.csv"), ("t.csv", table)]:
        model = offby.fit("y", "t:hour", data=training, leads=False).model
        assert model.predict(new) == pytest.approx(table["y"].to_numpy(), abs=1e-9)


def test_lead_names_local_hour():
    table = make_hourly_table("Asia/Tokyo")
    table.with_columns(p=np.random.default_rng(0).normal(size=len(table))).write_csv("t.csv")
    assert "hour of t is 8" in offby.evaluate("y", "p", data="t.csv").leads[0].text


@pytest.mark.parametrize(
    ("feature", "first_cell", "last_cells", "expected"),
    [
        ("day:month", "01/01/2024", ["01/02/2024", "01/13/2024"], [1, 1]),
        ("x", "1", ["1,200", "1,5"], [1.2, 1.5]),
    ],
)
def test_predict_infers_format_from_whole_column(
    chunk_size, feature, first_cell, last_cells, expected
):
    months = [1, 2] * 5
    training = {"day": [datetime(2024, month, 1) for month in months], "x": months, "y": months}
    model = offby.fit("y", feature, data=training, leads=False).model
    cells = [feature.partition(":")[0], *[first_cell] * 30, *last_cells]
    predictions = model.predict(write_file([f"{cell};a" for cell in cells]))
    assert predictions[-2:] == pytest.approx(expected)


def test_time_without_delimiters_orders_like_iso_dates():
    days = pl.date_range(datetime(2023, 11, 1), datetime(2024, 2, 28), eager=True)
    table = pl.DataFrame({"t": days, "x": np.arange(120) % 7, "y": np.arange(120.0) ** 2})
    compact = table.with_columns(days.dt.to_string("%d%m%Y").cast(pl.Int64).alias("t"))
    scores = [
        offby.fit("y", "x", data=data, time="t", leads=False).report.scores
        for data in (table, compact)
    ]
    assert scores[0] == scores[1]


def test_invalid_time_without_delimiters_is_an_error():
    rows = {"t": [99999999, *range(13012024, 32012024, 1000000)], "y": range(20), "p": [3] * 20}
    with pytest.raises(offby.InputError, match='index 0: column "t" holds "99999999"'):
        offby.evaluate("y", "p", data=rows, time="t")
