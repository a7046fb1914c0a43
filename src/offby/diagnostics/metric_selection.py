"""The metrics of an evaluation, and which of them decide verdicts, rankings and gates."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from offby.aggregation.accumulator import SumAccumulator
from offby.aggregation.top_rows import compute_ranking_scores
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.execution.sources import BatchSource
from offby.metrics.base import Metric, Residuals
from offby.metrics.registry import MAE, REPORTED_METRICS, RMSE, MetricSpecs, resolve_metrics

if TYPE_CHECKING:
    from offby.backtests.backtest import Backtest

# A sampled fraction within this many standard errors of one half is verified on all rows.
_VERIFICATION_Z_SCORE = 10


@dataclass(frozen=True)
class MetricSelection:
    """The metrics to compute beyond the default scores.

    Attributes
    ----------
    named
        The user's choice. The first is the primary metric.
    limited
        The metrics that only the limits of a gate, or a backtest, need.
    majority_value
        With no named metric, the value that over half of the actual values equal, if any. MAE is
        then minimized by predicting that constant, so it cannot decide.
    defaults
        The metrics that decide if none is named: one of absolute, and one of squared errors.
    """

    named: tuple[Metric, ...] = ()
    limited: tuple[Metric, ...] = ()
    majority_value: float | None = None
    defaults: tuple[Metric, Metric] = (MAE, RMSE)

    @property
    def requested(self) -> tuple[Metric, ...]:
        """The metrics in `Scores.metrics`."""
        return tuple(dict.fromkeys((*self.named, *self.limited)))

    @property
    def deciding(self) -> tuple[Metric, ...]:
        """The metrics on which a verdict rests, starting with the primary metric."""
        return self.named[:1] or (
            self.defaults if self.majority_value is None else self.defaults[1:]
        )

    @property
    def primary(self) -> Metric:
        """The metric that ranks models."""
        return self.deciding[0]

    @property
    def compared(self) -> tuple[Metric, ...]:
        """The metrics that have an interval for every model, and for differences between them."""
        return tuple(dict.fromkeys((*self.deciding, *self.named, MAE, RMSE)))

    @property
    def reported(self) -> tuple[Metric, ...]:
        """The metrics that have an interval for the evaluated model."""
        return tuple(dict.fromkeys((*REPORTED_METRICS, *self.requested)))

    @property
    def listed(self) -> tuple[Metric, ...]:
        """The primary metric, and then the requested ones."""
        return tuple(dict.fromkeys((self.primary, *self.requested)))

    def adapt_to_backtest(self, backtest: "Backtest") -> "MetricSelection":
        """Add the scale-free metrics. They decide by default, if any series has a scale."""
        scaled = backtest.scales.metrics
        return replace(
            self,
            named=backtest.bind_metrics(self.named),
            limited=(*scaled, *backtest.bind_metrics(self.limited)),
            defaults=self.defaults if np.isnan(scaled[0].scales).all() else scaled,
        )

    @np.errstate(all="ignore")
    def compute_ranking_scores(self, batch: Batch) -> FloatArray:
        """Rank rows by the weighted loss of the named primary metric, or else the squared error."""
        if not self.named:
            return compute_ranking_scores(batch)
        loss = (
            self.primary.compute_loss(Residuals(batch.actual, batch.predicted, series=batch.series))
            * batch.weights
        )
        return np.where((batch.weights > 0) & (batch.error != 0), loss, -np.inf)


def select_metrics(specs: "MetricSpecs | MetricSelection") -> MetricSelection:
    """Return the selection for the `metrics` argument of an API function."""
    return specs if isinstance(specs, MetricSelection) else MetricSelection(resolve_metrics(specs))


def find_majority_value(sample: Batch, source: BatchSource, total_weight: float) -> float | None:
    """Return the repeated actual value that has over half of the weight in `source`, if any."""
    values, codes, counts = np.unique(sample.actual, return_inverse=True, return_counts=True)
    fractions = sample.weights / sample.weights.sum()
    value_fractions = np.bincount(codes, fractions)
    index = value_fractions.argmax()
    if counts[index] < 2:
        return None
    value, fraction = float(values[index]), value_fractions[index]
    if abs(fraction - 0.5) < _VERIFICATION_Z_SCORE * np.sqrt(np.square(fractions).sum()) / 2:
        matches = SumAccumulator(partial(_sum_matching_weights, value))
        source.accumulate(matches)
        fraction = matches.total / total_weight
    return value if fraction > 0.5 + 1e-12 else None


def _sum_matching_weights(value: float, batch: Batch) -> float:
    return float(batch.weights[batch.actual == value].sum())
