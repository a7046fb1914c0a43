"""The first pass: every statistic that depends on the rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import polars as pl

from offby.aggregation.accumulator import CompositeAccumulator
from offby.aggregation.sample import SampleAccumulator, subsample_with_weights
from offby.aggregation.summaries import SummaryAccumulator
from offby.aggregation.top_rows import TopRowsAccumulator
from offby.aggregation.value_sample import ValueSampleAccumulator
from offby.array_types import FloatArray
from offby.backtests.backtest import Backtest, BacktestSource
from offby.batch import (
    Batch,
    concatenate_batches,
)
from offby.diagnostics.faults.detection import MAX_FAULT_SAMPLE_ROWS, RowFaults, find_row_faults
from offby.diagnostics.metric_selection import MetricSelection, find_majority_value
from offby.diagnostics.worst_rows import LISTED_ROW_COUNT
from offby.execution.row_labels import RowLabeler
from offby.execution.sources import BatchSource, InMemorySource
from offby.io.parsing.columns import ParseOptions
from offby.io.table import Capabilities
from offby.metrics.moments import Moments
from offby.metrics.registry import MAPE, WAPE
from offby.metrics.scores import require_rows
from offby.metrics.summary import MetricSummary
from offby.results import Note
from offby.roles import ColumnRoles
from offby.statistics.clustering import (
    ClusterAssignment,
    Dependence,
    Timeline,
    choose_block_count,
    create_cutoff_clusters,
    create_group_clusters,
    has_serial_errors,
)

TOP_ROW_COUNT = 500
FINE_BLOCK_COUNT = 600  # enough for 50 blocks in each of 12 periods


class SourceMetadata(Protocol):
    """What is known about a table apart from its rows."""

    @property
    def capabilities(self) -> Capabilities:
        """What the table supports, such as a meaningful row order."""

    @property
    def parse_options(self) -> ParseOptions:
        """How to parse ambiguous cells."""

    @property
    def notes(self) -> list[Note]:
        """What the reader skipped or assumed."""

    @property
    def is_untyped(self) -> bool:
        """Whether the format stores numbers as text."""

    @property
    def dropped_count(self) -> int:
        """The number of rows that the last pass dropped."""

    def collect_dropped_keys(self) -> pl.DataFrame:
        """Return cells of the `by` columns, which include those of every dropped row."""

    def format_row_locator(self, row_locator: int, /) -> str:
        """Return a row's location, such as its line number."""


@dataclass(frozen=True)
class FirstPassStatistics:
    """The results of the first pass, and the source for the second."""

    source: BatchSource
    metadata: SourceMetadata
    roles: ColumnRoles
    other_columns: Sequence[str]
    seed: int
    selection: MetricSelection
    model_names: Sequence[str]
    summary: MetricSummary
    baseline_summaries: Sequence[MetricSummary]
    top_rows: TopRowsAccumulator  # by squared error
    listed_rows: TopRowsAccumulator  # by the loss of the primary metric
    sample: Batch
    time_values: ValueSampleAccumulator | None

    @property
    def summaries(self) -> list[MetricSummary]:
        """The summary of the model, then those of the baseline models."""
        return [self.summary, *self.baseline_summaries]

    @property
    def moments(self) -> Moments:
        """The moments of the evaluated model."""
        return self.summary.moments

    @property
    def backtest(self) -> Backtest | None:
        """The series and windows, if the rows are those of a backtest."""
        return self.metadata.backtest if isinstance(self.metadata, BacktestSource) else None

    @property
    def labeler(self) -> RowLabeler:
        """Labels rows by id, or else by location."""
        return RowLabeler(self.roles.id, self.metadata.format_row_locator)

    @property
    def is_sample_complete(self) -> bool:
        """Whether `sample` is the whole table."""
        return bool(len(self.sample) == self.moments.row_count)

    @cached_property
    def weighted_sample(self) -> Batch:
        """The sampled rows with positive weight or, if there are none, such top rows."""
        rows = self.sample if self.sample.weights.any() else self.top_rows.rows
        return rows.filter_rows(rows.weights > 0)

    @cached_property
    def retained_rows(self) -> Batch:
        """The union of the sample and the top rows, without rows of zero weight."""
        if self.is_sample_complete:
            return self.weighted_sample
        top_rows = self.top_rows.rows
        is_new = ~top_rows.find_shared_rows(self.weighted_sample)
        new_rows = top_rows.filter_rows(is_new & (top_rows.weights > 0))
        return concatenate_batches([self.weighted_sample, new_rows])

    @cached_property
    def row_faults(self) -> RowFaults:
        """The named faults that the sample and the top rows show."""
        rows, weights = self.select_weighted_rows(MAX_FAULT_SAMPLE_ROWS)
        options = self.metadata.parse_options
        return find_row_faults(rows, weights, self.roles, self.other_columns, options)

    def select_weighted_rows(self, max_count: int) -> tuple[Batch, FloatArray]:
        """Return the top rows and about `max_count` others, with weights that sum to 1."""
        rows = self.retained_rows
        mask, weights = subsample_with_weights(
            rows, self.top_rows.rows, self.moments.weight, max_count, self.seed
        )
        return rows.filter_rows(mask), weights

    @cached_property
    def dependence(self) -> Dependence:
        """The declared `group` and `time`, or else the row order if errors are serial in it."""
        roles, sample = self.roles, self.weighted_sample
        timeline = None
        if roles.time:
            timeline = Timeline.from_column(sample.frame[roles.time], self.metadata.parse_options)
        elif (
            not roles.group
            and self.metadata.capabilities.has_row_order
            and has_serial_errors(sample, len(roles.baselines))
        ):
            timeline = Timeline()
        groups = create_group_clusters(roles.group, self.seed) if roles.group else None
        cutoffs = None
        if self.backtest:
            cutoffs = create_cutoff_clusters(roles.cutoff or roles.time, self.backtest.windows)
        return Dependence(groups, timeline, cutoffs)

    @cached_property
    def time_sample(self) -> Batch:
        """The rows that set the boundaries in time, which with `time` ignore the row order."""
        if self.time_values is None or self.is_sample_complete:
            return self.weighted_sample
        return self.time_values.collect_rows()

    @cached_property
    def clusterings(self) -> list[ClusterAssignment]:
        """The clusterings for standard errors on all rows."""
        block_count = choose_block_count(self.moments.row_count)
        return self.dependence.create_clusterings(self.time_sample, block_count)

    @cached_property
    def fine_clusterings(self) -> list[ClusterAssignment]:
        """Those for groups and periods, each of which merges the short blocks that it spans.

        Only declared clusters count, as in a gate: a group spans too few blocks of rows for a test.
        """
        if self.dependence.uses_row_order:
            return []
        return self.dependence.create_clusterings(self.time_sample, FINE_BLOCK_COUNT)


def run_first_pass(
    source: BatchSource,
    metadata: SourceMetadata,
    roles: ColumnRoles,
    other_columns: Sequence[str],
    seed: int,
    selection: MetricSelection | None = None,
) -> FirstPassStatistics:
    """Read every row once. If the sample holds them all, later passes read it from memory."""
    id_columns = [roles.id] if roles.id else []
    selection = selection or MetricSelection()
    if isinstance(source, BacktestSource):
        selection = selection.adapt_to_backtest(source.backtest)
    model = SummaryAccumulator(
        selection.requested,
        optional_metrics=(MAPE, WAPE),
        column=roles.predicted if roles.baselines else None,
    )
    baselines = [
        SummaryAccumulator(selection.named, index, optional_metrics=selection.limited, column=name)
        for index, name in enumerate(roles.baselines)
    ]
    top_rows, sampler = TopRowsAccumulator(TOP_ROW_COUNT, roles.id, seed), SampleAccumulator(seed)
    listed_rows = None
    if selection.named:
        ranking = selection.compute_ranking_scores
        listed_rows = TopRowsAccumulator(LISTED_ROW_COUNT, roles.id, seed, ranking)
    time_values = ValueSampleAccumulator(roles.time) if roles.time else None
    source.accumulate(
        CompositeAccumulator(model, *baselines, top_rows, listed_rows, sampler, time_values),
        [*id_columns, *roles.by, *roles.cluster_columns, *other_columns],
    )
    for accumulator in (model, *baselines):
        require_rows(accumulator.moments, metadata.dropped_count)
    sample = sampler.collect_rows()
    first_pass = FirstPassStatistics(
        source=InMemorySource(sample) if len(sample) == model.moments.row_count else source,
        metadata=metadata,
        roles=roles,
        other_columns=other_columns,
        seed=seed,
        summary=model.summary,
        baseline_summaries=[baseline.summary for baseline in baselines],
        top_rows=top_rows,
        sample=sample,
        selection=selection,
        model_names=(roles.predicted or "the fit", *roles.baselines),
        listed_rows=listed_rows or top_rows,
        time_values=time_values,
    )
    if selection.named:
        return first_pass
    value = find_majority_value(first_pass.weighted_sample, first_pass.source, model.moments.weight)
    return replace(first_pass, selection=replace(selection, majority_value=value))
