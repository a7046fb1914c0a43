"""The pass that summarizes groups and periods, whose ranges depend on the first pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from offby.aggregation.accumulator import Accumulator, CompositeAccumulator
from offby.aggregation.grouped import GroupedSummaryAccumulator, KeySelector, find_key_indices
from offby.aggregation.top_rows import GroupTopRowAccumulator
from offby.array_types import IntegerArray
from offby.batch import ACTUAL, PREDICTED, ROW_INDEX, ROW_LOCATOR, SERIES, WEIGHT, Batch
from offby.diagnostics.breakdowns.binning import infer_binning, select_binned_keys
from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.breakdowns.periods import PeriodAccumulator, compute_period_boundaries
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.groups import build_group_table, format_group_keys
from offby.results import ScoredRow


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of `by`."""

    breakdown: Breakdown
    select_keys: KeySelector
    table: pl.DataFrame  # the keys and scores of the first model
    worst_rows: tuple[ScoredRow, ...]  # one for each group
    binned_columns: tuple[str, ...]
    emptied_labels: tuple[str, ...]  # of the groups whose rows were all dropped


def run_grouping_pass(
    first_pass: FirstPassStatistics,
    extra: Accumulator | None = None,
    *,
    is_leaderboard: bool = False,
) -> tuple[Grouping | None, Breakdown | None]:
    """Return the groups and the periods, if any. Their influences need one more pass.

    The pass also fills `extra`.
    """
    roles, metadata, selection = first_pass.roles, first_pass.metadata, first_pass.selection
    id_columns = [roles.id] if roles.id else []
    inferred = (
        infer_binning(first_pass.sample.frame[name], metadata.parse_options, first_pass.source)
        for name in roles.by
    )
    binnings = [binning for binning in inferred if binning]
    select_keys = KeySelector(roles.by, partial(select_binned_keys, roles.by, binnings))
    groups = top_rows = periods = None
    if roles.by:
        columns = [ACTUAL, PREDICTED, ROW_INDEX, ROW_LOCATOR, *id_columns, *roles.by]
        columns += [SERIES] if first_pass.backtest else []
        columns = list(dict.fromkeys([*columns, *([WEIGHT] if roles.weight else [])]))
        groups = GroupedSummaryAccumulator(select_keys, selection.requested, len(roles.baselines))
        top_rows = GroupTopRowAccumulator(select_keys, columns, selection.compute_ranking_scores)
    # The leaderboard of a backtest has horizons instead.
    has_periods = roles.time and not (is_leaderboard and first_pass.backtest)
    if has_periods and (timeline := first_pass.dependence.timeline):
        boundaries = compute_period_boundaries(timeline, first_pass.time_sample)
        periods = PeriodAccumulator(timeline, boundaries, selection.requested, len(roles.baselines))
    if groups or periods or extra:
        first_pass.source.accumulate(
            CompositeAccumulator(groups, top_rows, periods, extra),
            [*roles.by, *roles.cluster_columns, *(id_columns if groups else [])],
        )

    create_breakdown = partial(Breakdown.from_summaries, first_pass, is_leaderboard=is_leaderboard)
    grouping = None
    if groups and top_rows:
        keys, summaries = groups.sort_groups()
        binned_columns = tuple(binning.parser.column for binning in binnings)
        grouping = Grouping(
            breakdown=create_breakdown(keys, summaries, partial(assign_groups, select_keys, keys)),
            select_keys=select_keys,
            table=build_group_table(groups).cast(dict.fromkeys(binned_columns, pl.String)),
            worst_rows=first_pass.labeler.describe_rows(top_rows.sort_rows()),
            binned_columns=binned_columns,
            emptied_labels=tuple(
                list_emptied_labels(select_keys, keys, metadata.collect_dropped_keys())
            ),
        )
    if periods is None:
        return grouping, None
    return grouping, create_breakdown(*periods.collect_periods())


def assign_groups(select_keys: KeySelector, keys: pl.DataFrame, batch: Batch) -> IntegerArray:
    """Return the index in `keys` of each row's group."""
    codes, batch_keys = select_keys.factorize_keys(batch)
    return find_key_indices(batch_keys, keys).take(codes)


def list_emptied_labels(
    select_keys: KeySelector, keys: pl.DataFrame, dropped_cells: pl.DataFrame
) -> Sequence[str]:
    """Return the labels of the groups that occur only in `dropped_cells`."""
    if dropped_cells.is_empty():
        return []
    dropped_keys = select_keys(Batch(dropped_cells)).unique()
    combined = pl.concat([keys, dropped_keys], how="vertical_relaxed").unique(maintain_order=True)
    # A dropped row with no key at all, such as a footnote, is not a group.
    emptied = combined[len(keys) :].filter(pl.any_horizontal(pl.all().is_not_null()))
    return sorted(format_group_keys(emptied))
