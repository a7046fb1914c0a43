"""The ranking of several models, overall and in each group and period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from offby.aggregation.accumulator import CompositeAccumulator
from offby.diagnostics.backtesting.analysis import BacktestAnalysis
from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.breakdowns.breakdown import Breakdown, count_tests
from offby.diagnostics.breakdowns.grouping import Grouping, run_grouping_pass
from offby.diagnostics.comparing.ranking import Ranking, compute_losses, rank_models
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Comparison
from offby.results import Note
from offby.roles import ColumnRoles
from offby.statistics.clustering import ClusterAssignment
from offby.statistics.influence import InfluenceAccumulator
from offby.statistics.paired import ALPHA


@dataclass(frozen=True, eq=False, repr=False)
class LeaderboardResult:
    """In every ranking, the best model is the reference of the others."""

    roles: ColumnRoles
    selection: MetricSelection
    ranking: Ranking
    clusterings: tuple[ClusterAssignment, ...]
    grouping: Grouping | None
    periods: Breakdown | None
    notes: tuple[Note, ...]
    backtest: BacktestResult | None
    naive_comparisons: tuple[Comparison, ...]  # of the best model


def build_leaderboard(first_pass: FirstPassStatistics, names: Sequence[str]) -> LeaderboardResult:
    """Rank the model and the baseline models of `first_pass`, which are called `names`."""
    first_pass = replace(first_pass, model_names=names)
    roles, selection, summaries = first_pass.roles, first_pass.selection, first_pass.summaries
    best_index = int(compute_losses(selection.primary, summaries).argmin())
    backtest = first_pass.backtest and BacktestAnalysis(first_pass, first_pass.backtest, best_index)
    grouping, periods = run_grouping_pass(
        first_pass, backtest and backtest.create_summary_accumulator(), is_leaderboard=True
    )
    influences = InfluenceAccumulator(
        summaries,
        first_pass.clusterings,
        metrics=(),
        paired_metrics=selection.compared,
        reference_model=best_index,
    )
    breakdowns = filter(None, [grouping.breakdown if grouping else None, periods])
    first_pass.source.accumulate(
        CompositeAccumulator(
            influences,
            *(breakdown.influences for breakdown in breakdowns),
            backtest and backtest.create_test_accumulator(),
        ),
        [*roles.cluster_columns, *roles.by, *([roles.id] if roles.id and backtest else [])],
    )
    alpha = ALPHA / count_tests(len(names), is_leaderboard=True)
    metadata = first_pass.metadata
    return LeaderboardResult(
        roles=roles,
        selection=selection,
        ranking=rank_models(
            names, influences.collect_sums(), selection, alpha, metadata.dropped_count
        ),
        clusterings=tuple(first_pass.clusterings),
        grouping=grouping,
        periods=periods,
        notes=tuple(metadata.notes),
        backtest=backtest and backtest.build_result(),
        naive_comparisons=backtest.build_comparisons() if backtest else (),
    )
