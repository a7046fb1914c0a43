"""The scores of one pass. `offby score` needs nothing else, which keeps its startup short."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from offby.aggregation.accumulator import CompositeAccumulator
from offby.aggregation.grouped import GroupedSummaryAccumulator
from offby.aggregation.summaries import SummaryAccumulator
from offby.diagnostics.findings.similar_labels import detect_similar_labels
from offby.diagnostics.findings.undefined_scores import detect_undefined_scores
from offby.diagnostics.groups import build_group_table, create_key_selector
from offby.diagnostics.metric_selection import MetricSelection
from offby.execution.validated_source import ValidatedSource
from offby.metrics.base import Metric
from offby.metrics.scores import Scores, compute_scores, require_rows
from offby.results import Finding, Note
from offby.roles import ColumnRoles


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scorecard:
    """The scores of a table, overall and by group, with the reader's notes."""

    roles: ColumnRoles
    selection: MetricSelection
    verdict: str = ""
    scores: Scores
    findings: tuple[Finding, ...]
    groups: pl.DataFrame | None
    notes: tuple[Note, ...]


def build_scorecard(source: ValidatedSource, metrics: Sequence[Metric]) -> Scorecard:
    """Compute the overall and grouped scores in one pass."""
    roles, overall = source.roles, SummaryAccumulator(metrics)
    groups = GroupedSummaryAccumulator(create_key_selector(roles.by), metrics) if roles.by else None
    source.accumulate(CompositeAccumulator(overall, groups), roles.by)
    require_rows(overall.moments, source.dropped_count)
    scores = compute_scores(overall.summary, source.dropped_count, metrics)
    group_table = build_group_table(groups) if groups else None
    return Scorecard(
        roles=roles,
        selection=MetricSelection(tuple(metrics)),
        scores=scores,
        findings=(
            *detect_undefined_scores(scores, roles.actual),
            *detect_similar_labels(group_table, roles.by),
        ),
        groups=group_table,
        notes=tuple(source.notes),
    )
