"""Evaluate quantile predictions and prediction intervals, in three passes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from offby.aggregation.accumulator import (
    CompositeAccumulator,
    SumAccumulator,
    TransformedAccumulator,
)
from offby.aggregation.grouped import GroupedSummaryAccumulator, KeySelector
from offby.aggregation.summaries import SummaryAccumulator
from offby.array_types import FloatArray
from offby.batch import HORIZON, Batch
from offby.diagnostics.breakdowns.binning import infer_binning, select_binned_keys
from offby.diagnostics.breakdowns.grouping import assign_groups, list_emptied_labels
from offby.diagnostics.coverage import leads as coverage_leads
from offby.diagnostics.coverage.results import CoverageEvaluation, CoverageRow
from offby.diagnostics.coverage.row_statistics import (
    COVERAGE,
    compute_hits,
    count_crossings,
    list_ordered_pairs,
)
from offby.diagnostics.coverage.scoring import BandScorer, convert_hits_to_models
from offby.diagnostics.evaluation import create_slice_analysis
from offby.diagnostics.first_pass import FINE_BLOCK_COUNT, FirstPassStatistics, run_first_pass
from offby.diagnostics.groups import format_group_keys
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Evaluation
from offby.execution.band_columns import find_median_column
from offby.execution.sources import TransformedSource
from offby.execution.validated_source import ValidatedSource
from offby.metrics.registry import MAE
from offby.results import Finding
from offby.roles import Band
from offby.statistics.autocorrelation import is_autocorrelated
from offby.statistics.clustering import Dependence, Timeline, choose_block_count


def evaluate_coverage(source: ValidatedSource, seed: int, *, leads: bool) -> CoverageEvaluation:
    """Score the bands of `source`, overall, by group and by horizon."""
    roles, bands = source.roles, source.roles.bands
    searched_band = coverage_leads.choose_searched_band(bands)
    first_pass = _run_first_pass(source, searched_band, seed, leads=leads)
    analysis = create_slice_analysis(first_pass, masks_faults=False) if leads else None
    columns = [*roles.by, *roles.cluster_columns]
    rows = TransformedSource(first_pass.source, coverage_leads.restore_actual)

    overall = [SummaryAccumulator((COVERAGE,), index) for index in (None, *range(len(bands) - 1))]
    grouped = {
        name: GroupedSummaryAccumulator(select_keys, (COVERAGE,), len(bands) - 1)
        for name, select_keys in _iter_key_selectors(first_pass)
    }
    convert_hits = partial(convert_hits_to_models, bands)
    summaries = CompositeAccumulator(*overall, *grouped.values())
    rows.accumulate(TransformedAccumulator(convert_hits, summaries), roles.by)

    dependence = _find_dependence(first_pass, bands)
    clusterings, fine_clusterings = (
        dependence.create_clusterings(first_pass.time_sample, block_count)
        for block_count in (choose_block_count(first_pass.moments.row_count), FINE_BLOCK_COUNT)
    )
    scorer = BandScorer(bands, [each.summary for each in overall], clusterings)
    keys, scorers = {}, {}
    for name, groups in grouped.items():
        keys[name], group_summaries = groups.sort_groups()
        assign = partial(assign_groups, groups.select_keys, keys[name])
        scorers[name] = BandScorer(bands, group_summaries, fine_clusterings, assign)
    pairs = list_ordered_pairs(bands)
    crossings = SumAccumulator(partial(count_crossings, pairs))
    scoring = CompositeAccumulator(
        crossings, scorer.accumulator, *(each.accumulator for each in scorers.values())
    )
    lead_columns = set(analysis.required_columns if analysis else ()) & set(source.other_columns)
    first_pass.source.accumulate(
        CompositeAccumulator(
            TransformedAccumulator(coverage_leads.restore_actual, scoring),
            *(analysis.accumulators if analysis else ()),
        ),
        [*columns, *sorted(lead_columns)],
    )

    [total] = scorer.build_rows([None])
    groups_rows: tuple[CoverageRow, ...] = ()
    emptied_labels: Sequence[str] = ()
    if roles.by:
        groups_rows = scorers["by"].build_rows(format_group_keys(keys["by"]))
        dropped_keys = source.collect_dropped_keys()
        emptied_labels = list_emptied_labels(grouped["by"].select_keys, keys["by"], dropped_keys)
    horizons = (
        scorers[HORIZON].build_rows(keys[HORIZON][HORIZON].to_list()) if HORIZON in keys else ()
    )
    found = analysis.find_leads() if analysis else ()
    return CoverageEvaluation(
        roles=roles,
        overall=total,
        groups=groups_rows,
        horizons=horizons,
        findings=(
            *_detect_crossings(pairs, crossings.total, total),
            *_detect_miscalibration(total),
        ),
        leads=tuple(coverage_leads.iter_coverage_leads(searched_band, found, first_pass.sample)),
        dropped_count=source.dropped_count,
        emptied_labels=tuple(emptied_labels),
        notes=tuple(source.notes),
    )


def add_coverage(evaluation: Evaluation, coverage: CoverageEvaluation | None) -> Evaluation:
    """Return `evaluation` with `coverage` and its findings."""
    if coverage is None:
        return evaluation
    findings = evaluation.findings
    if evaluation.roles.predicted == find_median_column(evaluation.roles.bands):
        # A correct median of skewed values has a mean error, and its coverage is the right test.
        findings = tuple(finding for finding in findings if finding.code != "bias")
    return replace(evaluation, coverage=coverage, findings=(*findings, *coverage.findings))


def _run_first_pass(
    source: ValidatedSource, band: Band, seed: int, *, leads: bool
) -> FirstPassStatistics:
    """Sample the rows, with the hits of `band` as actual values, and find their dependence."""
    convert_hits = partial(coverage_leads.convert_hits_to_actual, band)
    hits = TransformedSource(source, convert_hits, source.roles.band_columns)
    roles, columns = replace(source.roles, baselines=()), source.other_columns if leads else []
    first_pass = run_first_pass(hits, source, roles, columns, seed, MetricSelection((MAE,)))
    return replace(first_pass, other_columns=[*columns, coverage_leads.get_position_name(band)])


def _find_dependence(first_pass: FirstPassStatistics, bands: Sequence[Band]) -> Dependence:
    """Return the dependence of the first pass or, without any, that of any band's hits."""
    dependence = first_pass.dependence
    if dependence != Dependence() or not first_pass.metadata.capabilities.has_row_order:
        return dependence
    rows = coverage_leads.restore_actual(first_pass.weighted_sample)
    is_serial = any(is_autocorrelated(compute_hits(band, rows), rows.row_index) for band in bands)
    return Dependence(timeline=Timeline()) if is_serial else dependence


def _iter_key_selectors(first_pass: FirstPassStatistics) -> Iterator[tuple[str, KeySelector]]:
    if by := first_pass.roles.by:
        sample, options = first_pass.sample.frame, first_pass.metadata.parse_options
        binnings = (infer_binning(sample[name], options, first_pass.source) for name in by)
        yield "by", KeySelector(by, partial(select_binned_keys, by, list(filter(None, binnings))))
    if HORIZON in first_pass.sample.frame and first_pass.roles.cutoff:
        yield HORIZON, KeySelector([HORIZON], _select_horizons)


def _select_horizons(batch: Batch) -> pl.DataFrame:
    return batch.frame[[HORIZON]]


def _detect_crossings(
    pairs: Sequence[tuple[str, str]], counts: FloatArray, total: CoverageRow
) -> Iterator[Finding]:
    if counts[0]:
        values = {"row_count": int(counts[0]), "fraction": counts[0] / total.row_count}
        yield Finding("crossing_quantiles", "warning", pairs[int(counts[1:].argmax())], values)


def _detect_miscalibration(total: CoverageRow) -> Iterator[Finding]:
    """Yield one finding, on the band that is furthest from its level."""
    if failures := [scores for scores in total.bands if scores.is_miscalibrated]:
        worst = max(failures, key=lambda scores: abs(scores.coverage - scores.level))
        values = {"scores": worst, "band_count": len(failures)}
        yield Finding("miscalibrated", "warning", worst.band.columns, values)
