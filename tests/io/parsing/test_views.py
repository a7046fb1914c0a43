from datetime import datetime

import polars as pl
import pytest

from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.views import ColumnView, ParsedFrame


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        ("value", ["2024-01-31 14:05:00", "9999-12-31 23:59:59"]),
        ("month", ["January", "December"]),
        ("weekday", ["Wednesday", "Friday"]),
        ("hour", ["14", "23"]),
    ],
)
def test_format_date_component(component, expected):
    frame = ParsedFrame(pl.DataFrame({"x": [datetime(2024, 1, 31, 14, 5), datetime.max]}))
    view = ColumnView(ColumnParser("x", "date"), component)
    assert [view.format_value(value) for value in frame.get_values(view)] == expected
