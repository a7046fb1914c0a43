"""The baseline that predicts the mean of the actual values for every row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from offby.batch import Batch
from offby.metrics.base import Metric
from offby.metrics.moments import Moments
from offby.metrics.scores import Scores, compute_scores
from offby.metrics.summary import MetricSummary, summarize_rows

# Passing the mean itself as the predictions gives an R² within this distance of 0.
R2_TOLERANCE = 1e-9


def is_worse_than_mean(scores: Scores) -> bool:
    """Return whether R² is negative beyond rounding."""
    return scores.r2 < -R2_TOLERANCE


class MeanBaselineAccumulator:
    """The scores of predicting the mean, which comes from an earlier pass."""

    def __init__(self, moments: Moments, metrics: Sequence[Metric]) -> None:
        self._moments, self._metrics = moments, metrics
        self._summary = MetricSummary()
        self._mae = self._max_error = 0.0

    def create_empty(self) -> Self:
        """Return an accumulator with the same configuration and no rows."""
        return type(self)(self._moments, self._metrics)

    @np.errstate(all="ignore")
    def update(self, batch: Batch) -> None:
        """Add a batch."""
        moments = self._moments
        deviation = np.abs(batch.actual - moments.anchor - moments.offset)
        if batch.weight is None:
            self._mae += float(deviation.sum() / moments.weight)
        else:
            has_weight = batch.weight > 0
            deviation = deviation[has_weight]
            self._mae += float((deviation * (batch.weight[has_weight] / moments.weight)).sum())
        self._max_error = max(self._max_error, float(deviation.max(initial=0)))
        if self._metrics:
            predicted = np.full(len(batch), moments.mean)
            summary = summarize_rows(
                self._metrics, batch.actual, predicted, batch.weight, batch.series
            )
            self._summary = self._summary.merge(summary)

    def merge(self, other: Self) -> None:
        """Add the rows of `other`."""
        self._mae += other._mae
        self._summary = self._summary.merge(other._summary)
        self._max_error = max(self._max_error, other._max_error)

    def compute_scores(self) -> Scores:
        """Return the scores of the baseline, whose MSE is the variance of the actual values."""
        moments = self._moments
        scores = compute_scores(
            moments._replace(mean_square=moments.variance, error_scale=moments.actual_scale)
        )
        scores = replace(scores, mae=self._mae, bias=0.0, max_error=self._max_error)
        metrics = {
            each.name: scores.get_value(each)
            if each.is_fused
            else float(self._summary.compute_value(each))
            for each in self._metrics
        }
        return replace(scores, metrics=metrics)
