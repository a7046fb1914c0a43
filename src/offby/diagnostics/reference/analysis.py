"""Compare the current table with a reference: test the change, and attribute it to drivers."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from offby.aggregation.accumulator import CompositeAccumulator, TransformedAccumulator
from offby.aggregation.summaries import SummaryAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.diagnostics.breakdowns.grouping import Grouping
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.reference.decomposition import Part, decompose_change
from offby.diagnostics.reference.pooling import ColumnAligner, PooledRows, pool_rows
from offby.diagnostics.reference.results import Change, Driver
from offby.diagnostics.reference.significance import ChangeTest, compare_groups
from offby.io.parsing.views import ParsedFrame
from offby.metrics.base import Metric, Residuals
from offby.metrics.summary import MetricSummary, summarize_rows
from offby.slices.predicates import Predicate
from offby.statistics.paired import MetricChange

MAX_DRIVERS = 4
# A driver is at least the first fraction of the difference, and the second of the reference value.
_MIN_DIFFERENCE_FRACTION, _MIN_VALUE_FRACTION = 0.1, 0.02
# The drivers' own tests are robust to long tails, so they can explain an unclear change this large.
_MIN_UNCLEAR_DEGRADATION = 0.1
_MAX_SECANT_RATIO = 20.0


def analyze_change(
    reference: FirstPassStatistics, current: FirstPassStatistics, grouping: Grouping | None
) -> Change:
    """Explain the change in the first metric that is a mean loss, or a smooth function of some."""
    tables, selection = (reference, current), current.selection
    metric = next(
        each
        for each in selection.compared
        if not each.is_order_statistic and each.direction != "zero"
    )
    rows = pool_rows(reference, current)
    loss, unit = _linearize_metric(metric, reference.summary.merge(current.summary), rows)
    parts = decompose_change(rows, loss, current.seed) if unit else []
    test = ChangeTest(tables, selection.compared)
    segments = [[SummaryAccumulator([metric]) for _ in parts] for _ in tables]
    for table, aligner, accumulator, summaries in zip(
        tables, rows.aligners, test.accumulators, segments, strict=True
    ):
        filtered = (
            TransformedAccumulator(partial(_select_rows, aligner, part.predicate), summary)
            for part, summary in zip(parts, summaries, strict=True)
        )
        columns = [name for part in parts for name in part.predicate.columns]
        table.source.accumulate(
            CompositeAccumulator(accumulator, *filtered), [*table.roles.cluster_columns, *columns]
        )

    change = test.compute_change(metric)
    drivers = [
        _build_driver(part, unit, metric, tables, (before.summary, after.summary))
        for part, before, after in zip(parts, *segments, strict=True)
    ]
    mix = sum((unit * part.contribution for part in parts if part.is_mix), 0.0)
    has_clusters = any(table.roles.cluster_columns for table in tables)
    return Change(
        test=change,
        mix=mix,
        drivers=_select_drivers(drivers, change, has_clusters=has_clusters),
        reference_only=_list_own_columns(reference, current),
        current_only=_list_own_columns(current, reference),
        disjoint_columns=rows.disjoint_columns,
        deciding=tuple(map(test.compute_change, selection.deciding)),
        groups=compare_groups(reference, grouping, selection.deciding)
        if grouping and reference.roles.by
        else {},
    )


@np.errstate(all="ignore")
def _linearize_metric(
    metric: Metric, pooled: MetricSummary, rows: PooledRows
) -> tuple[FloatArray, float]:
    """Return a loss of magnitude at most 1 for each row, and the metric's change per unit of it.

    The slope is a secant, so that the parts add up for a nonlinear metric such as RMSE.
    """
    batch = Batch(rows.frame.frame)
    residuals = Residuals(batch.actual, batch.predicted, pooled.moments)
    influence = pooled.compute_influence(metric, residuals, 1.0)
    if not 0 < (unit := float(np.abs(influence).max())) < math.inf:
        return influence, 0.0
    before, after = (
        summarize_rows(
            [metric], batch.actual[mask], batch.predicted[mask], rows.weight[mask]
        ).compute_value(metric)
        for mask in (~rows.is_current, rows.is_current)
    )
    ratio = (after - before) / (np.where(rows.is_current, rows.weight, -rows.weight) @ influence)
    is_stable = 1 / _MAX_SECANT_RATIO < ratio < _MAX_SECANT_RATIO
    return influence / unit, unit * float(ratio if is_stable else 1.0)


def _select_rows(aligner: ColumnAligner, predicate: Predicate, batch: Batch) -> Batch:
    frame = ParsedFrame(aligner.parse_rows(batch.frame, predicate.columns))
    return batch.filter_rows(predicate.compute_mask(frame))


def _build_driver(
    part: Part,
    unit: float,
    metric: Metric,
    tables: Sequence[FirstPassStatistics],
    summaries: Sequence[MetricSummary],
) -> Driver:
    shares = [
        float(s.moments.weight / t.moments.weight) for s, t in zip(summaries, tables, strict=True)
    ]
    values = [float(s.compute_value(metric)) if s.moments.weight else math.nan for s in summaries]
    return Driver(
        kind=part.kind,
        predicate=part.predicate,
        contribution=unit * part.contribution,
        reference_share=shares[0],
        current_share=shares[1],
        reference=values[0],
        current=values[1],
    )


def _select_drivers(
    drivers: Sequence[Driver], change: MetricChange, *, has_clusters: bool
) -> tuple[Driver, ...]:
    """Keep the material drivers of a change that is more than noise, largest first."""
    # The drivers' tests treat rows as independent, so they cannot overrule declared clusters.
    is_noise = abs(change.degradation) < _MIN_UNCLEAR_DEGRADATION or (
        has_clusters and change.is_testable
    )
    if change.verdict == "unclear" and is_noise:
        return ()
    fraction = max(_MIN_DIFFERENCE_FRACTION, _MIN_VALUE_FRACTION / abs(change.degradation))
    material = [
        each for each in drivers if abs(each.contribution) >= fraction * abs(change.difference)
    ]
    return tuple(sorted(material, key=lambda each: -abs(each.contribution))[:MAX_DRIVERS])


def _list_own_columns(table: FirstPassStatistics, other: FirstPassStatistics) -> tuple[str, ...]:
    known = {*other.other_columns, *other.roles.numeric_columns, *other.roles.id_columns}
    known |= {*table.roles.id_columns}
    return tuple(name for name in table.other_columns if name not in known)
