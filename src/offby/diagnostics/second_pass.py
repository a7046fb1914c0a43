"""The second pass: every statistic that needs the means, boundaries or candidates of the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from offby.aggregation.accumulator import CompositeAccumulator
from offby.diagnostics.backtesting.analysis import BacktestAnalysis
from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.breakdowns.grouping import Grouping, run_grouping_pass
from offby.diagnostics.calibration import (
    build_calibration_table,
    compute_decile_edges,
    create_calibration_accumulator,
)
from offby.diagnostics.comparing.comparisons import PairedComparisonAccumulator
from offby.diagnostics.faults.detection import FaultAccumulator
from offby.diagnostics.faults.lag import SeriesWindowAccumulator, create_series_window
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.mean_baseline import MeanBaselineAccumulator
from offby.metrics.scores import Scores
from offby.results import Finding
from offby.slices.analysis import SliceAnalysis
from offby.statistics.clustering import Timeline
from offby.statistics.influence import InfluenceAccumulator
from offby.statistics.standard_errors import InfluenceSums


@dataclass(frozen=True, eq=False)
class SecondPassStatistics:
    """The results of the second pass."""

    influence_sums: InfluenceSums
    mean_baseline: Scores
    calibration: pl.DataFrame
    fault_findings: Sequence[Finding]
    pairs: Sequence[PairedComparisonAccumulator]  # one for each baseline model
    grouping: Grouping | None
    periods: Breakdown | None
    backtest: BacktestAnalysis | None


def run_second_pass(
    first_pass: FirstPassStatistics, analysis: SliceAnalysis | None
) -> SecondPassStatistics:
    """Read the rows again, after a pass for any groups and periods. This also fills `analysis`."""
    roles, moments, selection = first_pass.roles, first_pass.moments, first_pass.selection
    backtest = first_pass.backtest and BacktestAnalysis(first_pass, first_pass.backtest)
    grouping, periods = run_grouping_pass(
        first_pass, backtest and backtest.create_summary_accumulator()
    )
    influences = InfluenceAccumulator(
        first_pass.summaries, first_pass.clusterings, selection.reported, selection.compared
    )
    mean_baseline = MeanBaselineAccumulator(moments, selection.requested)
    decile_edges = compute_decile_edges(first_pass.weighted_sample)
    calibration = create_calibration_accumulator(decile_edges, moments.weight)
    faults = FaultAccumulator(first_pass.row_faults, _create_window(first_pass))
    pairs = [
        PairedComparisonAccumulator(index, selection, roles.id, first_pass.seed)
        for index in range(len(roles.baselines))
    ]
    first_pass.source.accumulate(
        CompositeAccumulator(
            influences,
            mean_baseline,
            calibration,
            grouping.breakdown.influences if grouping else None,
            periods.influences if periods else None,
            faults,
            *pairs,
            *(analysis.accumulators if analysis else ()),
            backtest and backtest.create_test_accumulator(),
        ),
        [
            *roles.cluster_columns,
            *roles.by,
            *([roles.id] if roles.id and (pairs or backtest) else []),
            *first_pass.row_faults.columns,
            *(analysis.required_columns if analysis else ()),
        ],
    )
    return SecondPassStatistics(
        influence_sums=influences.collect_sums(),
        mean_baseline=mean_baseline.compute_scores(),
        calibration=build_calibration_table(decile_edges, calibration.total),
        fault_findings=faults.build_findings(moments),
        pairs=pairs,
        grouping=grouping,
        periods=periods,
        backtest=backtest,
    )


def _create_window(first_pass: FirstPassStatistics) -> SeriesWindowAccumulator | None:
    """Return the accumulator of consecutive rows, if the rows have an order in time."""
    roles, timeline = first_pass.roles, first_pass.dependence.timeline
    if first_pass.is_sample_complete and first_pass.metadata.capabilities.has_row_order:
        timeline = timeline or Timeline()
    if timeline is None:
        return None
    sample, row_count = first_pass.weighted_sample, first_pass.moments.row_count
    return create_series_window(timeline, roles.series or roles.group, sample, row_count)
