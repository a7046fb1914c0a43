"""Number the times of a backtest in steps of its frequency."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray

_DAYS_PER_MONTH = 365.2425 / 12
_MAX_MONTH_DEVIATION = 2.5  # in days; February has 28
# The deviation from a whole number of steps that calendar months and
# rounded decimal years can cause.
_STEP_TOLERANCE = 0.25
_MAX_CLOCK_SHIFT = 1.5 / 24  # in days; daylight saving time shifts by an hour
_WORKDAYS_PER_WEEK = 5
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


@dataclass(frozen=True)
class TimeGrid:
    """The sorted distinct target times and cutoffs, and the step number of each.

    The step of a cutoff is the last one at or before it.
    """

    times: FloatArray
    time_steps: IntegerArray
    cutoffs: FloatArray
    cutoff_steps: IntegerArray

    @classmethod
    def from_times(
        cls, times: FloatArray, cutoffs: FloatArray, max_lead_time: float, *, are_dates: bool
    ) -> Self:
        """Infer the frequency. Dates are days since 1970, and each cutoff precedes some time.

        `max_lead_time` is the largest time − cutoff. It is the step if `times` are further apart,
        as they are for one-step forecasts from spaced cutoffs. Times without a common frequency
        are numbered consecutively.
        """
        combined = np.concatenate([times, cutoffs])
        if are_dates and np.diff(times).min(initial=1) > 1 - _MAX_CLOCK_SHIFT:
            combined = _count_days(combined)
        positions, cutoff_positions = np.split(combined, [len(times)])
        gaps = np.diff(positions)
        step = _estimate_step(gaps, max_lead_time, are_dates=are_dates)
        gap_steps = np.rint(gaps / step)
        following = times.searchsorted(cutoffs, "right")
        lead_steps = np.ceil((positions[following] - cutoff_positions) / step - _STEP_TOLERANCE)
        if (np.abs(gaps / step - gap_steps) > _STEP_TOLERANCE).any():
            gap_steps[:], lead_steps[:] = 1, 1
        time_steps = np.concatenate([[0], gap_steps.cumsum()]).astype(np.int64)
        cutoff_steps = time_steps[following] - np.maximum(lead_steps, 1).astype(np.int64)
        return cls(times, time_steps, cutoffs, cutoff_steps)

    def get_time_steps(self, times: FloatArray) -> IntegerArray:
        """Return the step of each of `times`, which are in `self.times`."""
        return self.time_steps.take(find_indices(times, self.times))

    def get_cutoff_steps(self, cutoffs: FloatArray) -> IntegerArray:
        """Return the step of each of `cutoffs`, which are in `self.cutoffs`."""
        return self.cutoff_steps.take(find_indices(cutoffs, self.cutoffs))


def find_indices(values: FloatArray, distinct: FloatArray) -> IntegerArray:
    """Return the index of each of `values` in the sorted `distinct`, which contains them all."""
    # Unlike searchsorted, interp starts each search at the previous result, so runs are fast.
    return np.interp(values, distinct, np.arange(len(distinct))).astype(np.intp)


def _estimate_step(gaps: FloatArray, max_lead_time: float, *, are_dates: bool) -> float:
    shortest = gaps.min(initial=np.inf)
    if max_lead_time < (1 - _STEP_TOLERANCE) * shortest:
        step = max_lead_time
    elif len(gaps):
        step = gaps[gaps <= (1 + _STEP_TOLERANCE) * shortest].mean()
    else:
        return 1.0
    month_count = round(step / _DAYS_PER_MONTH)
    # The exact mean length keeps a gap of many months from rounding to the wrong count.
    is_monthly = month_count and abs(step / month_count - _DAYS_PER_MONTH) < _MAX_MONTH_DEVIATION
    is_weekly = step % 7 == 0 and len(gaps) > 1 and not (gaps % 7).any()
    return month_count * _DAYS_PER_MONTH if are_dates and is_monthly and not is_weekly else step


def _count_days(times: FloatArray) -> FloatArray:
    """Convert local midnights to whole days, or to workdays if they are Monday to Friday."""
    days: FloatArray = np.rint(times)
    if np.ptp(times - days) > _MAX_CLOCK_SHIFT:
        return times
    weeks, weekdays = np.divmod(days + _EPOCH_WEEKDAY, 7)
    are_workdays = np.array_equal(np.unique(weekdays), np.arange(_WORKDAYS_PER_WEEK))
    is_daily = (np.diff(np.sort(days)) == 1).any()
    return weeks * _WORKDAYS_PER_WEEK + weekdays if are_workdays and is_daily else days
