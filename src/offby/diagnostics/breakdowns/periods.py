"""Summaries by period of time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from offby.array_types import FloatArray, IntegerArray
from offby.batch import Batch
from offby.factorization import assign_bins
from offby.io.parsing.views import ColumnView
from offby.metrics.base import Metric
from offby.metrics.summary import MetricSummary, summarize_groups
from offby.statistics.clustering import Timeline

MAX_PERIOD_COUNT = 12
MIN_ROWS_PER_PERIOD = 5


def compute_period_boundaries(timeline: Timeline, sample: Batch) -> FloatArray:
    """Return the boundaries of up to `MAX_PERIOD_COUNT` periods with similar row counts."""
    period_count = min(MAX_PERIOD_COUNT, max(2, len(sample) // MIN_ROWS_PER_PERIOD))
    return timeline.compute_boundaries(sample, period_count)


class PeriodAccumulator:
    """The time range of each period, and the `metrics` of every model in it."""

    def __init__(
        self,
        timeline: Timeline,
        boundaries: FloatArray,
        metrics: Sequence[Metric],
        baseline_count: int,
    ) -> None:
        self._timeline, self._boundaries = timeline, boundaries
        self._metrics, self._baseline_count = metrics, baseline_count
        self._summaries = [MetricSummary()] * (1 + baseline_count)
        self._starts = np.full(len(boundaries) + 1, np.inf)
        self._ends = -self._starts

    def create_empty(self) -> Self:
        return type(self)(self._timeline, self._boundaries, self._metrics, self._baseline_count)

    def update(self, batch: Batch) -> None:
        times = self._timeline.compute_times(batch)
        codes, count = assign_bins(self._boundaries, times), len(self._starts)
        np.minimum.at(self._starts, codes, times)
        np.maximum.at(self._ends, codes, times)
        baselines = map(batch.get_baseline_predictions, range(self._baseline_count))
        summaries = [
            summarize_groups(
                self._metrics, codes, count, batch.actual, predicted, batch.weight, batch.series
            )
            for predicted in (batch.predicted, *baselines)
        ]
        self._summaries = list(map(MetricSummary.merge, self._summaries, summaries))

    def merge(self, other: Self) -> None:
        if np.isfinite(other._starts).any():
            self._starts = np.minimum(self._starts, other._starts)
            self._ends = np.maximum(self._ends, other._ends)
            self._summaries = list(map(MetricSummary.merge, self._summaries, other._summaries))

    def collect_periods(
        self,
    ) -> tuple[pl.DataFrame, Sequence[MetricSummary], Callable[[Batch], IntegerArray]]:
        """Return the start and end of each period as text, the summaries, and the assignment.

        No period is empty, because each boundary is the time of a row.
        """
        parser = self._timeline.parser
        format_time = ColumnView(parser).format_value if parser else str
        ranges = pl.DataFrame(
            {"start": map(format_time, self._starts), "end": map(format_time, self._ends)}
        )
        return ranges, self._summaries, partial(self._timeline.assign_blocks, self._boundaries)
