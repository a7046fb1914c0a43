"""Accumulate the metrics of one model over all rows."""

from collections.abc import Sequence
from typing import Self

from offby.batch import ROW_LOCATOR, Batch
from offby.metrics.base import Metric
from offby.metrics.moments import Moments
from offby.metrics.summary import MetricSummary, require_domain, summarize_rows


class SummaryAccumulator:
    """The moments and `metrics` of the model, or of the baseline model at `baseline_index`.

    A row outside the domain of one of `metrics` raises `RowError`, which names the `column` of the
    predictions if it is given. For `optional_metrics`, it makes the value NaN.
    """

    def __init__(
        self,
        metrics: Sequence[Metric] = (),
        baseline_index: int | None = None,
        optional_metrics: Sequence[Metric] = (),
        column: str | None = None,
    ) -> None:
        self.optional_metrics, self.column = optional_metrics, column
        self.metrics, self.baseline_index = metrics, baseline_index
        self.summary = MetricSummary()

    @property
    def moments(self) -> Moments:
        """The moments of the rows so far."""
        return self.summary.moments

    def create_empty(self) -> Self:
        return type(self)(self.metrics, self.baseline_index, self.optional_metrics, self.column)

    def update(self, batch: Batch) -> None:
        index = self.baseline_index
        predicted = batch.predicted if index is None else batch.get_baseline_predictions(index)
        metrics = list(dict.fromkeys([*self.metrics, *self.optional_metrics]))
        summary = summarize_rows(metrics, batch.actual, predicted, batch.weight, batch.series)
        require_domain(
            self.metrics,
            summary.states,
            batch.actual,
            predicted,
            batch.weight,
            batch.frame[ROW_LOCATOR],
            self.column,
        )
        self.summary = self.summary.merge(summary)

    def merge(self, other: Self) -> None:
        self.summary = self.summary.merge(other.summary)
