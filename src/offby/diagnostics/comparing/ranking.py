"""The ranking of several models on one set of rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.diagnostics.metric_selection import MetricSelection
from offby.metrics.base import Metric
from offby.metrics.scores import Scores, compute_scores
from offby.metrics.summary import MetricSummary
from offby.results import Interval
from offby.statistics.paired import MetricChange, compute_change, is_tie
from offby.statistics.standard_errors import InfluenceSums


@dataclass(frozen=True)
class RankedModel:
    """One model on one set of rows.

    Attributes
    ----------
    rank
        By the primary metric, from 1. Models with equal values share a rank.
    metrics
        The values of the primary metric and the requested ones, by name.
    intervals
        The 95% confidence intervals of the compared metrics, by name.
    changes
        In each deciding metric, the reference model against this one; empty for the reference.
    """

    name: str
    rank: int
    scores: Scores
    metrics: Mapping[str, float]
    intervals: Mapping[str, Interval]
    changes: tuple[MetricChange, ...]

    @property
    def gap(self) -> tuple[float, float, float]:
        """The primary metric minus that of the reference model, and the bounds of its interval."""
        if not self.changes:
            return 0.0, math.nan, math.nan
        change = self.changes[0].swap_models()
        return change.difference, *change.interval

    @property
    def tied_with_best(self) -> bool:
        """Whether the reference model, which is a leaderboard's best, is not clearly better."""
        return not self.changes or self.changes[0].verdict != "better"


@dataclass(frozen=True)
class Ranking:
    """The models in input order."""

    models: tuple[RankedModel, ...]

    @property
    def best(self) -> RankedModel:
        """The first model of rank 1."""
        return min(self.models, key=lambda model: model.rank)

    @property
    def is_tied(self) -> bool:
        """Whether several models share rank 1."""
        return sum(model.rank == 1 for model in self.models) > 1

    @property
    def is_clear(self) -> bool:
        """Whether `best` clearly wins each of its comparisons, in the primary metric."""
        if changes := self.best.changes:
            return changes[0].verdict == "worse"
        return not any(model.tied_with_best for model in self.models if model.changes)

    def sort_models(self) -> tuple[RankedModel, ...]:
        """Return the models, best first."""
        return tuple(sorted(self.models, key=lambda model: model.rank))


def rank_models(
    names: Sequence[str],
    sums: InfluenceSums,
    selection: MetricSelection,
    alpha: float,
    dropped_count: int = 0,
) -> Ranking:
    """Rank the models of `sums`, and test each against the reference model at level `alpha`."""
    losses = compute_losses(selection.primary, sums.summaries).tolist()
    return Ranking(
        tuple(
            RankedModel(
                name=name,
                rank=1 + sum(other < loss and not is_tie(other, loss) for other in losses),
                scores=compute_scores(sums.summaries[model], dropped_count, selection.requested),
                metrics={
                    metric.name: float(sums.summaries[model].compute_value(metric))
                    for metric in selection.listed
                },
                intervals=sums.compute_intervals(selection.compared, model),
                changes=tuple(
                    compute_change(sums, metric, model, alpha)
                    for metric in selection.deciding
                    if model != sums.reference_model
                ),
            )
            for model, (name, loss) in enumerate(zip(names, losses, strict=True))
        )
    )


def compute_losses(metric: Metric, summaries: Sequence[MetricSummary]) -> Any:
    """Return `metric` for each model (first axis), such that lower is better and undefined last."""
    return orient_losses(metric, [summary.compute_value(metric) for summary in summaries])


def orient_losses(metric: Metric, metric_values: Sequence[Any]) -> Any:
    """Convert values of `metric`, such that lower is better and undefined last."""
    values = np.array(metric_values)
    losses = {"minimize": values, "maximize": -values, "zero": np.abs(values)}[metric.direction]
    return np.where(np.isnan(losses), np.inf, losses)
