"""Test the change in a metric between two tables, overall and in each group."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from offby.aggregation.accumulator import CompositeAccumulator, SumAccumulator
from offby.aggregation.grouped import GroupedSummaryAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.breakdowns.grouping import Grouping, assign_groups
from offby.diagnostics.comparing.gates import MAX_UNTESTED_DEGRADATION
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.reference.results import GroupChange
from offby.metrics.base import Metric, Residuals
from offby.metrics.registry import MAE
from offby.metrics.summary import MetricSummary
from offby.statistics.clustering import ClusterAssignment
from offby.statistics.influence import InfluenceAccumulator
from offby.statistics.paired import ALPHA, MetricChange
from offby.statistics.standard_errors import InfluenceSums, StandardError


class ChangeTest:
    """Standard errors of differences. One of `accumulators` must be filled from each table.

    If both tables declare groups, a group is one observation across them, so that a group that is
    hard in both does not count as noise. Row order has no effect.
    """

    def __init__(self, tables: Sequence[FirstPassStatistics], metrics: Sequence[Metric]) -> None:
        self._metrics = [metric for metric in metrics if not metric.is_order_statistic]
        is_paired = all(table.dependence.groups for table in tables)
        excluded_kinds = ("row_order", "group") if is_paired else ("row_order",)
        self._influences = [
            InfluenceAccumulator(
                [table.summary],
                [each for each in table.clusterings if each.kind not in excluded_kinds],
                metrics,
            )
            for table in tables
        ]
        self._group_sums = [
            SumAccumulator(partial(_sum_by_cluster, table.summary, self._metrics, groups))
            if is_paired and (groups := table.dependence.groups)
            else None
            for table in tables
        ]
        self.accumulators = list(map(CompositeAccumulator, self._influences, self._group_sums))

    def compute_change(self, metric: Metric) -> MetricChange:
        """Return the change in `metric` from the first table to the second."""
        before, after = (each.collect_sums() for each in self._influences)
        change = _compare_independent(metric, before, after, ALPHA)
        first, second = self._group_sums
        if not (first and second and metric in self._metrics):
            return change
        totals = (second.total - first.total)[1 + self._metrics.index(metric)]
        paired = _estimate_cluster_error(totals, (first.total[0] + second.total[0]) / 2)
        errors = (change.standard_error, paired)
        error = max(errors, key=lambda each: (math.isnan(each.value), each.compute_margin()))
        return replace(change, standard_error=error)


def compare_groups(
    reference: FirstPassStatistics, grouping: Grouping, metrics: Sequence[Metric]
) -> dict[str, GroupChange]:
    """Return the change in each of `metrics`, by label, in the groups that both tables have."""
    current, roles = grouping.breakdown, reference.roles
    groups = GroupedSummaryAccumulator(grouping.select_keys, reference.selection.requested)
    reference.source.accumulate(groups, roles.by)
    keys, summaries = groups.sort_groups()
    assign = partial(assign_groups, grouping.select_keys, keys)
    previous = Breakdown.from_summaries(reference, keys, summaries, assign, is_leaderboard=False)
    reference.source.accumulate(previous.influences, [*roles.by, *roles.cluster_columns])
    indices, changes = {label: index for index, label in enumerate(previous.labels)}, {}
    for index, label in enumerate(current.labels):
        if label in indices:
            before = previous.influences.collect_sums(indices[label]).drop_inferred_clusters()
            after = current.influences.collect_sums(index).drop_inferred_clusters()
            changes[label] = _compare_group(metrics, before, after, ALPHA / len(current))
    return changes


def _compare_group(
    metrics: Sequence[Metric], before: InfluenceSums, after: InfluenceSums, alpha: float
) -> GroupChange:
    changes, tests = [_compare_independent(each, before, after, alpha) for each in metrics], []
    for change in changes:
        # An order statistic has no test, so MAE shows whether its change is more than noise.
        metric = MAE if change.metric.is_order_statistic else change.metric
        test = _compare_independent(metric, before, after, alpha)
        if not test.is_testable and change.degradation > MAX_UNTESTED_DEGRADATION:
            first, second = (replace(each, clusterings=()) for each in (before, after))
            test = _compare_independent(metric, first, second, alpha)
        tests.append(test)
    return GroupChange(changes, tests)


@np.errstate(all="ignore")
def _compare_independent(
    metric: Metric, before: InfluenceSums, after: InfluenceSums, alpha: float
) -> MetricChange:
    """Combine two standard errors, with the Welch-Satterthwaite degrees of freedom."""
    errors = before.compute_standard_error(metric), after.compute_standard_error(metric)
    value = math.hypot(*(error.value for error in errors))
    degrees = np.array([error.degrees_of_freedom for error in errors])
    fractions = np.square([error.value / value for error in errors]) if value else np.full(2, 0.5)
    count = min(error.effective_count for error in errors)
    return MetricChange(
        metric=metric,
        value=float(after.summaries[0].compute_value(metric)),
        baseline_value=float(before.summaries[0].compute_value(metric)),
        standard_error=StandardError(value, float(1 / (fractions**2 / degrees).sum()), count),
        alpha=alpha,
        baseline_mae=float(before.summaries[0].compute_value(MAE)),
    )


@np.errstate(all="ignore")
def _sum_by_cluster(
    summary: MetricSummary, metrics: Sequence[Metric], clusters: ClusterAssignment, batch: Batch
) -> FloatArray:
    """Return each cluster's fraction of the weight, and its influence on each of `metrics`."""
    batch = batch.filter_rows(batch.weights > 0)
    residuals = Residuals(batch.actual, batch.predicted, summary.moments)
    codes, weight = clusters.assign_clusters(batch), batch.weights / summary.moments.weight
    terms = [1.0, *(summary.compute_influence(metric, residuals, 1.0) for metric in metrics)]
    return np.array([np.bincount(codes, weight * term, clusters.cluster_count) for term in terms])


def _estimate_cluster_error(totals: FloatArray, fractions: FloatArray) -> StandardError:
    count = float(1 / np.square(fractions).sum())
    if count < 1.001:
        return StandardError(math.nan, math.nan, count)
    value = math.hypot(*totals[fractions > 0]) * math.sqrt(count / (count - 1))
    return StandardError(value, count - 1, count)
