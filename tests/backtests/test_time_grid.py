import math

import numpy as np
import pandas as pd
import pytest

from offby.backtests.time_grid import TimeGrid


def convert_to_days(times):
    return pd.DatetimeIndex(times).as_unit("us").asi8 / 86_400e6


def compute_horizons(times, cutoff, *, are_dates=True):
    times, cutoffs = np.asarray(times, float), np.array([cutoff], float)
    grid = TimeGrid.from_times(times, cutoffs, times.max() - cutoff, are_dates=are_dates)
    return list(grid.time_steps - grid.cutoff_steps[0])


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "frequency", ["15min", "h", "D", "B", "W", "4W", "MS", "ME", "BME", "QS", "QE", "YS"]
)
def test_horizon_counts_calendar_steps_across_gaps(frequency, zone):
    times = convert_to_days(pd.date_range("2023-01-30", periods=130, freq=frequency, tz=zone))
    horizons = [1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 50, 129]
    assert compute_horizons(times[horizons], times[0]) == horizons


def test_horizon_of_rounded_decimal_years():
    times = np.round(2000 + np.arange(40) / 12, 3)
    assert compute_horizons(times[3:], times[0], are_dates=False) == list(range(3, 40))


def test_cutoff_between_steps_belongs_to_previous_step():
    times = convert_to_days(["2024-01-01", "2024-02-01", "2024-03-01"])
    assert compute_horizons(times, convert_to_days(["2023-12-31"])[0]) == [1, 2, 3]


def test_spaced_one_step_forecasts_keep_their_lead_time_as_step():
    times = np.array([8.0, 15.0, 22.0])
    grid = TimeGrid.from_times(times, times - 1, 1.0, are_dates=False)
    assert (list(grid.time_steps), list(grid.cutoff_steps)) == ([0, 7, 14], [-1, 6, 13])


def test_irregular_times_are_numbered_consecutively():
    grid = TimeGrid.from_times(np.array([0, 1, 2.5, 9.1]), np.empty(0), math.inf, are_dates=False)
    assert list(grid.time_steps) == [0, 1, 2, 3]
