"""The scores of every band, overall or within groups, with standard errors for their coverage."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby.aggregation.accumulator import (
    Accumulator,
    CompositeAccumulator,
    SumAccumulator,
    TransformedAccumulator,
)
from offby.array_types import FloatArray, IntegerArray
from offby.batch import BASELINE_PREFIX, PREDICTED, Batch
from offby.diagnostics.coverage.results import BandScores, CoverageRow
from offby.diagnostics.coverage.row_statistics import COVERAGE, compute_hits, iter_row_statistics
from offby.metrics.summary import MetricSummary
from offby.results import Interval
from offby.roles import Band
from offby.statistics.clustering import ClusterAssignment
from offby.statistics.influence import InfluenceAccumulator
from offby.statistics.standard_errors import InfluenceSums, compute_wilson_interval

_TEST_ALPHA = 0.01  # for all bands and groups of one table together
# In standard deviations of one row's hit: 2 percentage points at 80%, and 0.5 at 99%.
_MIN_MATERIAL_GAP = 0.05

GroupAssigner = Callable[[Batch], IntegerArray]


def convert_hits_to_models(bands: Sequence[Band], batch: Batch) -> Batch:
    """Make the hits of each band the predictions of one model, whose `COVERAGE` is the band's."""
    names = [PREDICTED, *(f"{BASELINE_PREFIX}{index}" for index in range(len(bands) - 1))]
    hits = map(pl.Series, names, (compute_hits(band, batch) for band in bands))
    return Batch(batch.frame.with_columns(hits))


def is_miscalibrated(
    level: float, coverage: float, interval: Interval, tie_fraction: float
) -> bool:
    """Return whether coverage is too low, or too high even without the values on a bound."""
    tolerance = _MIN_MATERIAL_GAP * math.sqrt(level * (1 - level))
    if coverage < level:
        return interval.high < level and coverage < level - tolerance
    return interval.low - tie_fraction > level and coverage - tie_fraction > level + tolerance


class BandScorer:
    """Scores `bands` once `accumulator` is filled.

    `summaries` come from a pass over `convert_hits_to_models`. With `assign_groups` they hold
    arrays over groups.
    """

    def __init__(
        self,
        bands: Sequence[Band],
        summaries: Sequence[MetricSummary],
        clusterings: Sequence[ClusterAssignment],
        assign_groups: GroupAssigner | None = None,
    ) -> None:
        self._bands, self._weights = bands, np.ravel(summaries[0].moments.weight)
        self._influences = InfluenceAccumulator(
            summaries, clusterings, (), (COVERAGE,), assign_groups
        )
        self._means = SumAccumulator(partial(_sum_statistics, bands, self._weights, assign_groups))
        self.accumulator: Accumulator = CompositeAccumulator(
            TransformedAccumulator(partial(convert_hits_to_models, bands), self._influences),
            self._means,
        )

    def build_rows(self, keys: Sequence[str | int | None]) -> tuple[CoverageRow, ...]:
        """Return the scores of each group, whose keys are `keys`."""
        alpha, rows = _TEST_ALPHA / (len(self._bands) * len(keys)), []
        for index, key in enumerate(keys):
            sums = self._influences.collect_sums(index)
            scores = self._iter_scores(sums, self._means.total[..., index], alpha)
            rows.append(CoverageRow(key, sums.row_count, tuple(scores)))
        return tuple(rows)

    def _iter_scores(
        self, sums: InfluenceSums, means: FloatArray, alpha: float
    ) -> Iterator[BandScores]:
        for model, band in enumerate(self._bands):
            tie_fraction, loss, width = means[model].tolist()
            coverage = float(sums.summaries[model].compute_value(COVERAGE))
            interval, test_interval, gate_interval = (
                compute_wilson_interval(
                    coverage, each.compute_standard_error(COVERAGE, model), level
                )
                for each, level in (
                    (sums, 0.05),
                    (sums, alpha),
                    (sums.drop_inferred_clusters(), alpha),
                )
            )
            yield BandScores(
                band=band,
                coverage=coverage,
                interval=interval,
                tie_fraction=tie_fraction,
                loss=loss,
                mean_width=width,
                is_miscalibrated=is_miscalibrated(
                    band.level, coverage, test_interval, tie_fraction
                ),
                fails_gate=is_miscalibrated(band.level, coverage, gate_interval, tie_fraction),
            )


@np.errstate(all="ignore")
def _sum_statistics(
    bands: Sequence[Band],
    group_weights: FloatArray,
    assign_groups: GroupAssigner | None,
    batch: Batch,
) -> FloatArray:
    """Return the batch's part of each mean, by band, statistic and group."""
    groups = assign_groups(batch) if assign_groups else None

    def sum_values(values: NDArray[Any]) -> FloatArray:
        if batch.weight is not None:
            values = np.where(batch.weight > 0, values * batch.weight, 0.0)
        if groups is None:
            return np.array([values.sum()])
        return np.asarray(np.bincount(groups, values, len(group_weights)), dtype=np.float64)

    sums = [list(map(sum_values, iter_row_statistics(band, batch))) for band in bands]
    return np.asarray(sums / group_weights)
