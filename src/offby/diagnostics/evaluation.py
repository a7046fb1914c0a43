"""Assembly of an evaluation from two passes."""

from collections.abc import Collection, Sequence

from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.comparing.comparisons import build_comparison
from offby.diagnostics.findings.collection import collect_findings
from offby.diagnostics.findings.outliers import (
    EXAMPLE_COUNT,
    DominantOutliers,
    find_dominant_outliers,
)
from offby.diagnostics.findings.serial_errors import detect_serial_errors
from offby.diagnostics.findings.similar_labels import detect_similar_labels
from offby.diagnostics.findings.symptoms import drop_symptoms
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.plot_data import build_plot_data
from offby.diagnostics.reference.analysis import analyze_change
from offby.diagnostics.reference.period_change import detect_period_change
from offby.diagnostics.results import Comparison, ErrorDistribution, Evaluation, Period
from offby.diagnostics.second_pass import SecondPassStatistics, run_second_pass
from offby.diagnostics.worst_cells import WorstCells
from offby.diagnostics.worst_rows import LISTED_ROW_COUNT, list_worst_rows
from offby.metrics.registry import MAPE, WAPE
from offby.metrics.scores import Scores, compute_scores
from offby.results import Finding
from offby.slices.analysis import SearchInputs, SliceAnalysis
from offby.slices.results import Lead
from offby.statistics.paired import ALPHA
from offby.statistics.quantiles import compute_quantiles


def create_slice_analysis(
    first_pass: FirstPassStatistics,
    features: Collection[str] | None = None,
    *,
    is_cross_fitted: bool = False,
    masks_faults: bool = True,
) -> SliceAnalysis:
    """Search the rows of the first pass for leads, which the second pass measures."""
    rows, faults = first_pass.retained_rows, first_pass.row_faults if masks_faults else None
    inputs = SearchInputs(
        rows=rows,
        sample_size=len(first_pass.weighted_sample),
        worst_rows=first_pass.top_rows.rows,
        roles=first_pass.roles,
        other_columns=first_pass.other_columns,
        parse_options=first_pass.metadata.parse_options,
        moments=first_pass.moments,
        dependence=first_pass.dependence,
        labeler=first_pass.labeler,
        seed=first_pass.seed,
        is_cross_fitted=is_cross_fitted,
        features=features,
        is_explained=faults.compute_mask(rows) if faults else None,
    )
    return SliceAnalysis(inputs)


def build_evaluation(
    first_pass: FirstPassStatistics,
    analysis: SliceAnalysis | None,
    reference: FirstPassStatistics | None = None,
) -> Evaluation:
    """Run the second pass, and assemble the results of both."""
    second_pass = run_second_pass(first_pass, analysis)
    roles, moments, selection = first_pass.roles, first_pass.moments, first_pass.selection
    metadata, listed_rows = first_pass.metadata, first_pass.listed_rows
    sums, grouping, periods = second_pass.influence_sums, second_pass.grouping, second_pass.periods
    scores = compute_scores(first_pass.summary, metadata.dropped_count, selection.requested)
    worst = list_worst_rows(listed_rows, moments, first_pass.labeler, first_pass.other_columns)
    outliers = find_dominant_outliers(first_pass.top_rows, moments, sums.effective_row_count)
    outlier_count = outliers.row_count if outliers else 0
    leads = analysis.find_leads() if analysis else ()
    findings = _list_findings(
        first_pass, second_pass, analysis, scores, outliers, leads, has_reference=bool(reference)
    )
    return Evaluation(
        roles=roles,
        scores=scores,
        selection=selection,
        intervals=sums.compute_intervals(selection.reported),
        influence_sums=sums,
        clusterings=tuple(first_pass.clusterings),
        rests_on=outlier_count if outlier_count <= LISTED_ROW_COUNT else 0,
        baseline=second_pass.mean_baseline,
        mean=float(moments.mean),
        misses=_build_error_distribution(first_pass),
        worst=worst,
        worst_cells=WorstCells(
            listed_rows.rows.frame, len(worst), metadata.parse_options, metadata.is_untyped
        ),
        scores_without_worst=compute_scores(
            listed_rows.compute_moments_excluding(slice(len(worst)))
        ),
        findings=tuple(findings),
        leads=leads,
        search=analysis.summarize_search(leads) if analysis else None,
        comparisons=_build_comparisons(first_pass, second_pass, analysis),
        groups=grouping.table if grouping else None,
        grouping=grouping,
        periods=_list_periods(periods) if periods else (),
        change=analyze_change(reference, first_pass, grouping) if reference else None,
        period_breakdown=periods,
        calibration=second_pass.calibration,
        notes=tuple(
            dict.fromkeys([*metadata.notes, *(reference.metadata.notes if reference else ())])
        ),
        plot_data=build_plot_data(first_pass, len(worst)),
        backtest=second_pass.backtest and second_pass.backtest.build_result(),
    )


def _list_findings(
    first_pass: FirstPassStatistics,
    second_pass: SecondPassStatistics,
    analysis: SliceAnalysis | None,
    scores: Scores,
    outliers: DominantOutliers | None,
    leads: Sequence[Lead],
    *,
    has_reference: bool,
) -> list[Finding]:
    """Return the findings, most important first."""
    roles, sample, faults = first_pass.roles, first_pass.weighted_sample, second_pass.fault_findings
    grouping, periods, backtest = second_pass.grouping, second_pass.periods, second_pass.backtest
    leaks = analysis.leaks if analysis else ()
    findings = [
        *(Finding("leak", "error", leak.columns, {"leak": leak}) for leak in leaks),
        *faults,
    ]
    # Its advice is to split by time, which a fit and a backtest cannot do.
    if roles.time and roles.predicted and periods and not (has_reference or backtest):
        weights = periods.influences.summaries[0].moments.weight
        findings += filter(
            None, [detect_period_change(_list_periods(periods), weights, roles.time)]
        )
    examples = first_pass.labeler.describe_rows(
        first_pass.top_rows.rows.take_rows(slice(EXAMPLE_COUNT))
    )
    baseline, sums = second_pass.mean_baseline, second_pass.influence_sums
    general = collect_findings(roles.actual, scores, baseline, sums, sample, examples, outliers)
    findings += drop_symptoms(general, faults, leads, first_pass.top_rows.rows)
    if analysis and not faults:
        findings += analysis.describe_worst_row(outliers.row_count if outliers else None, leads)
    if first_pass.dependence.uses_row_order and (serial_errors := detect_serial_errors(sample)):
        findings.append(serial_errors)
    findings += detect_similar_labels(grouping.table if grouping else None, roles.by)
    return backtest.revise_findings(findings) if backtest else findings


def _build_comparisons(
    first_pass: FirstPassStatistics,
    second_pass: SecondPassStatistics,
    analysis: SliceAnalysis | None,
) -> tuple[Comparison, ...]:
    """Compare the model with each baseline model, and then with any naive forecasts."""
    pairs, backtest = second_pass.pairs, second_pass.backtest
    comparisons = tuple(
        build_comparison(
            first_pass.roles.baselines[index],
            pair,
            second_pass.influence_sums,
            ALPHA / len(pairs),
            first_pass.labeler,
            first_pass.metadata.dropped_count,
            analysis.find_worse_segments(index) if analysis else (),
        )
        for index, pair in enumerate(pairs)
    )
    return comparisons + (backtest.build_comparisons() if backtest else ())


def _list_periods(breakdown: Breakdown) -> tuple[Period, ...]:
    periods = []
    for index, (start, end) in enumerate(breakdown.keys.iter_rows()):
        scores, *baselines = breakdown.compute_scores(index)
        periods.append(Period(start, end, scores, tuple(baseline.mae for baseline in baselines)))
    return tuple(periods)


def _build_error_distribution(first_pass: FirstPassStatistics) -> ErrorDistribution:
    sample = first_pass.weighted_sample
    median, p90 = compute_quantiles(sample.absolute_error, sample.weight, (0.5, 0.9))
    return ErrorDistribution(
        median=median,
        p90=p90,
        estimated=not first_pass.is_sample_complete,
        mape=float(first_pass.summary.compute_value(MAPE)),
        wape=float(first_pass.summary.compute_value(WAPE)),
    )
