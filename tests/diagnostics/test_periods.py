from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import offby

ROW_COUNT = 1200
ACTUAL, PREDICTED = np.random.default_rng(0).normal(size=(2, ROW_COUNT))


def test_periods_partition_rows_chronologically():
    days = [str(date(2021, 1, 1) + timedelta(index)) for index in range(ROW_COUNT)]
    table = pl.DataFrame({"y": ACTUAL, "p": PREDICTED, "day": days, "zero": 0.0})
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    report = offby.evaluate("y", "p", data=shuffled, time="day", against="zero", leads=False)
    for period, rows in zip(report.periods, table.iter_slices(100), strict=True):
        assert (period.start, period.end) == (rows["day"][0], rows["day"][-1])
        assert period.scores.mae == pytest.approx((rows["y"] - rows["p"]).abs().mean())
        assert period.rival_mae == pytest.approx([rows["y"].abs().mean()])


def test_equal_times_share_a_period():
    years = np.repeat([2021, 2022, 2023], [1000, 10, 190])
    periods = offby.evaluate(ACTUAL, PREDICTED, time=years, leads=False).periods
    assert [(period.label.replace(",", ""), period.scores.n) for period in periods] == [
        ("2021", 1000), ("2022", 10), ("2023", 190),
    ]  # fmt: skip
