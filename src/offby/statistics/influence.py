"""Accumulate the influence of each row on metrics, and on their differences between models.

To first order, a metric is the weighted mean of one value for each row: its influence.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.batch import Batch
from offby.metrics.base import Metric, Residuals
from offby.metrics.registry import RMSE
from offby.metrics.summary import MetricSummary
from offby.statistics.clustering import (
    ClusterAssignment,
    choose_block_count,
    choose_cutoff_block_count,
)
from offby.statistics.overlap import Windows, assign_runs
from offby.statistics.standard_errors import (
    WEIGHT_INDEX,
    ClusterSums,
    InfluenceSums,
    Term,
    sum_even_powers,
)

# To bound memory with many groups, clusters are merged until there are this many (group, cluster)
# pairs. Merged clusters are still independent of each other.
MAX_CELL_COUNT = 1 << 17
MIN_CLUSTERS_PER_GROUP = 12


@dataclass(eq=False)
class InfluenceAccumulator:
    """Power sums of influences by row, and sums by cluster, overall or within groups.

    Attributes
    ----------
    summaries
        Of each model, from an earlier pass. With `assign_groups` they hold arrays over groups.
    metrics
        The metrics of the first model that need a standard error.
    paired_metrics
        The metrics that need one for every model, and for its difference from the reference.
    assign_groups
        Returns the index of each row's group.
    reference_model
        The index of the model from which differences are taken: one, or one for each group.
    """

    summaries: Sequence[MetricSummary]
    clusterings: Sequence[ClusterAssignment]
    metrics: Sequence[Metric]
    paired_metrics: Sequence[Metric] = ()
    assign_groups: Callable[[Batch], IntegerArray] | None = None
    reference_model: Any = 0
    _term_indices: dict[Term, int] = field(init=False)

    @np.errstate(all="ignore")
    def __post_init__(self) -> None:
        self._group_count = np.size(self.summaries[0].moments.weight)
        self._term_indices = {term: index for index, term in enumerate(self._iter_terms(), 1)}
        # Each term is divided by a scale, which keeps its fourth power within floating-point range.
        self._scales = np.ones((1 + len(self._term_indices), self._group_count))
        for term, index in self._term_indices.items():
            self._scales[index] = self._choose_scale(term)
        self._power_sums = np.zeros((2, *self._scales.shape))
        self._weight_cube_sums = np.zeros(self._group_count)
        max_count = max(MIN_CLUSTERS_PER_GROUP, MAX_CELL_COUNT // self._group_count)
        self._cluster_sums = [
            np.zeros((*self._scales.shape, min(clustering.cluster_count, max_count)))
            for clustering in self.clusterings
        ]

    def create_empty(self) -> Self:
        return replace(self)

    @np.errstate(all="ignore")
    def update(self, batch: Batch) -> None:
        groups = self.assign_groups(batch).astype(np.intp) if self.assign_groups else None
        cells = [
            _assign_cells(batch, clustering, sums.shape[-1], groups)
            for clustering, sums in zip(self.clusterings, self._cluster_sums, strict=True)
        ]
        moments, weight = self.summaries[0].moments, batch.weight
        if weight is not None:
            weight = weight / _expand_groups(moments.weight, groups)
            weight *= _expand_groups(moments.row_count, groups)
        for index, influence in self._iter_influences(batch, groups):
            if weight is not None:
                influence = influence * weight
                influence[batch.weights == 0] = 0  # even where the influence is infinite
            for sums, codes in zip(self._cluster_sums, cells, strict=True):
                sums[index] += np.bincount(codes, influence, sums[0].size).reshape(sums[0].shape)
            if groups is None:
                self._power_sums[:, index, 0] += sum_even_powers(influence)
            else:
                squares = influence * influence
                self._power_sums[0, index] += self._sum_by_group(squares, groups)
                self._power_sums[1, index] += self._sum_by_group(squares * squares, groups)
            if index == WEIGHT_INDEX:
                cubes = influence if weight is None else influence * influence * influence
                self._weight_cube_sums += self._sum_by_group(cubes, groups)

    def merge(self, other: Self) -> None:
        self._power_sums += other._power_sums
        self._weight_cube_sums += other._weight_cube_sums
        for sums, other_sums in zip(self._cluster_sums, other._cluster_sums, strict=True):
            sums += other_sums

    def collect_sums(self, group: int = 0) -> InfluenceSums:
        """Return the sums of all rows or, with `assign_groups`, of the group at index `group`."""
        summaries = self.summaries
        if self.assign_groups:
            summaries = [summary.select_groups(group) for summary in summaries]
        clusterings = []
        for clustering, all_sums in zip(self.clusterings, self._cluster_sums, strict=True):
            sums = all_sums[:, group, all_sums[WEIGHT_INDEX, group] > 0]
            if self.assign_groups and sums.shape[1] < 2:
                continue  # the effect of the one cluster is that of the group, and is not noise
            if clustering.windows:
                clusterings.append(_merge_cutoffs(all_sums[:, group], clustering.windows))
                continue
            if self.assign_groups and clustering.is_sequential:
                sums = _merge_blocks(sums, choose_block_count(summaries[0].moments.row_count))
            is_declared = clustering.kind != "row_order"
            clusterings.append(ClusterSums(sums, clustering.is_sequential, is_declared))
        return InfluenceSums(
            summaries=summaries,
            reference_model=int(np.broadcast_to(self.reference_model, self._group_count)[group]),
            term_indices=self._term_indices,
            scales=self._scales[:, group],
            power_sums=self._power_sums[:, :, group],
            weight_cube_sum=float(self._weight_cube_sums[group]),
            clusterings=clusterings,
        )

    def _iter_terms(self) -> Iterator[Term]:
        for metric, model_count in self._count_models().items():
            for model in range(model_count):
                yield Term(metric, model)
                if model_count > 1 and np.any(self.reference_model != model):
                    yield Term(metric, model, is_paired=True)
                    if self.clusterings and metric.is_monotonic_in_loss:
                        yield Term(metric, model, is_paired=True, is_loss=True)

    def _count_models(self) -> dict[Metric, int]:
        """Return the number of models whose influences each metric needs."""
        counts = dict.fromkeys(self.metrics, 1)
        counts |= dict.fromkeys(self.paired_metrics, len(self.summaries))
        return {metric: count for metric, count in counts.items() if not metric.is_order_statistic}

    def _choose_scale(self, term: Term) -> FloatArray:
        """Return the typical magnitude of the influences of `term` in each group."""
        metric = RMSE if term.metric.direction == "zero" else term.metric  # a bias can cancel to 0
        values = np.array([np.ravel(each.compute_value(metric)) for each in self.summaries])
        distances = np.abs(values - (metric.ideal_value or 0.0))
        scale = distances[term.model]
        if term.is_paired:
            scale = np.fmax(scale, distances[self.reference_model, np.arange(len(scale))])
        return np.where(scale > 0, scale, 1.0)

    def _iter_influences(
        self, batch: Batch, groups: IntegerArray | None
    ) -> Iterator[tuple[int, FloatArray]]:
        """Yield the index of each term, and its scaled influence on every row."""
        yield WEIGHT_INDEX, np.ones(len(batch))
        reference = _expand_groups(self.reference_model, groups)
        rows = []
        for model, summary in enumerate(self.summaries):
            predicted = batch.get_baseline_predictions(model - 1) if model else batch.predicted
            if groups is not None:
                summary = summary.select_groups(groups)
            rows.append(
                (summary, Residuals(batch.actual, predicted, summary.moments, batch.series))
            )
        for metric, model_count in self._count_models().items():
            influences = []
            for model, (summary, residuals) in enumerate(rows[:model_count]):
                index = self._term_indices[Term(metric, model)]
                scale = _expand_groups(self._scales[index], groups)
                influence = summary.compute_influence(metric, residuals, scale)
                yield index, influence
                if model_count > 1:
                    # Metrics whose ideal is 0 from either side are compared by magnitude.
                    sign = (
                        np.sign(summary.compute_value(metric)) if metric.direction == "zero" else 1
                    )
                    influences.append(influence * (scale * sign))
            if influences:
                term = Term(metric, is_paired=True)
                yield from self._iter_differences(term, influences, reference, groups)
                if self.clusterings and metric.is_monotonic_in_loss:
                    losses = [metric.compute_loss(residuals) for _, residuals in rows]
                    term = term._replace(is_loss=True)
                    yield from self._iter_differences(term, losses, reference, groups)

    def _iter_differences(
        self,
        term: Term,
        influences: Sequence[FloatArray],
        reference: Any,
        groups: IntegerArray | None,
    ) -> Iterator[tuple[int, FloatArray]]:
        if np.ndim(reference):
            reference_influence = np.array(influences)[reference, np.arange(len(reference))]
        else:
            reference_influence = influences[reference]
        for model, influence in enumerate(influences):
            if index := self._term_indices.get(term._replace(model=model)):
                scale = _expand_groups(self._scales[index], groups)
                yield index, (reference_influence - influence) / scale

    def _sum_by_group(self, values: FloatArray, groups: IntegerArray | None) -> Any:
        return values.sum() if groups is None else np.bincount(groups, values, self._group_count)


def _expand_groups(values: Any, groups: IntegerArray | None) -> Any:
    """Return the element of `values` for each row's group, or a scalar if all rows share it."""
    return np.ravel(values)[0] if groups is None or not np.ndim(values) else values[groups]


def _assign_cells(
    batch: Batch, clustering: ClusterAssignment, cluster_count: int, groups: IntegerArray | None
) -> IntegerArray:
    """Return each row's (group, cluster) pair as a flat index, with `cluster_count` clusters."""
    codes = clustering.assign_clusters(batch)
    if cluster_count < clustering.cluster_count:
        codes = codes * cluster_count // clustering.cluster_count
    return codes if groups is None else groups * cluster_count + codes


def _merge_cutoffs(sums: FloatArray, windows: Windows) -> ClusterSums:
    """Add the non-empty columns of `sums` into blocks of cutoffs, and measure their overlap."""
    is_used = sums[WEIGHT_INDEX] > 0
    windows = Windows(*(bounds[is_used] for bounds in windows.merge_adjacent(len(is_used))))
    count = choose_cutoff_block_count(windows)
    blocks = assign_runs(len(windows.starts), count)
    totals = np.add.reduceat(sums[:, is_used], blocks.searchsorted(np.arange(count)), axis=1)
    return ClusterSums(totals, True, True, windows.compute_overlap_factor(blocks))


def _merge_blocks(sums: FloatArray, max_count: int) -> FloatArray:
    """Add adjacent columns of `sums` until at most `max_count` remain."""
    count = min(max_count, sums.shape[1])
    return np.add.reduceat(sums, np.arange(count) * sums.shape[1] // count, axis=1)
