"""The complete evaluation of one set of predictions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Unpack

from offby.api.coverage_report import CoverageReport
from offby.api.report import Report
from offby.backtests.opening import open_backtest
from offby.diagnostics.coverage.evaluation import evaluate_coverage
from offby.diagnostics.metric_selection import select_metrics
from offby.diagnostics.pipeline import EvaluationPipeline
from offby.errors import InputError, format_option
from offby.execution.backtest_columns import BacktestArguments
from offby.execution.band_columns import BandArguments
from offby.execution.opening import open_source
from offby.execution.reference import label_reference_errors, open_reference
from offby.io.options import ReadOptions
from offby.metrics.registry import MetricSpecs


def evaluate(
    actual: Any = None,
    predicted: Any = None,
    *,
    data: Any = None,
    metrics: MetricSpecs = (),
    id: Any = None,
    against: Any = (),
    reference: Any = None,
    reference_before: Any = None,
    by: Any = None,
    group: Any = None,
    time: Any = None,
    series: Any = None,
    cutoff: Any = None,
    season: int | None = None,
    history: Any = None,
    quantiles: Mapping[float, Any] | None = None,
    prediction_intervals: Mapping[float, Sequence[Any]] | None = None,
    show: str | Sequence[str] = (),
    leads: bool = True,
    features: Collection[str] | None = None,
    seed: int = 0,
    sample_weight: Any = None,
    missing: str = "raise",
    **options: Unpack[ReadOptions],
) -> Report:
    """Report how far off predictions are, whether that is good, and why.

    Every column argument is an array, or the name of a column in `data`.

    Parameters
    ----------
    actual, predicted, data, sample_weight, missing, **options
        As in `score`.
    metrics
        More metrics to compute. The first decides verdicts and gates, and ranks the worst rows.
    id
        Row identifiers.
    against
        Predictions of baseline models: one column, a list, or a mapping from name to array.
    reference
        A table of the same model's predictions for other rows, such as last month's, with the same
        column names. The report's ``change`` says how the error differs from it, and why.
    reference_before
        A value of `time`. Earlier rows are the reference, and only the others are evaluated.
    by
        Group keys. The report holds the scores of each group. A number with many values is binned.
    group, time
        Columns that identify correlated rows. Intervals, verdicts and leads then count a group,
        or a block of time, as one observation.
    series, cutoff
        For a backtest, the series of each row, and the last time that its forecast could use.
        Columns named unique_id, ds, cutoff and y are recognized without arguments.
    season
        The seasonal period in steps, for the seasonal naive forecast and the scale of MASE.
    history
        A table of the series before the first cutoff, with the same column names. It gives MASE
        and RMSSE their scales. Later values serve only the naive forecasts of later cutoffs.
    quantiles, prediction_intervals
        Predictions by level, as in ``{0.9: "q90"}`` and ``{0.8: ("low", "high")}``. Without
        `predicted`, the quantile at 0.5 is the point prediction, or else only these are reported.
    show
        Columns to add to the worst rows in Markdown and HTML, or ``"all"``. By default these hold
        only the columns that another argument names, or that a lead or finding is about.
    leads
        Whether to search the other columns for patterns in the errors.
    features
        The columns of `data` that the model uses. Each lead says whether its column is one.
    seed
        The seed of the row sample and of the splits in the search.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If the input is invalid.

    Examples
    --------
    >>> report = evaluate([410, 600, 620, 470], [401, 625, 625, 737], id=list("GHIJ"))
    >>> report.worst[0].id, report.worst[0].scores_without.mae
    ('J', 13.0)
    """
    if reference_before is not None and (time is None or reference is not None):
        raise InputError(
            f"{format_option('reference_before')} splits one table by time, so it needs "
            f"{format_option('time')} and cannot be combined with {format_option('reference')}."
        )
    selection = select_metrics(metrics)
    backtest = BacktestArguments(series, cutoff, season, history)
    bands = BandArguments.from_keywords(quantiles, prediction_intervals)
    if has_reference := reference is not None or reference_before is not None:
        _reject_reference_conflicts(backtest, bands)
    predicted = None if bands.is_bound(predicted) else predicted
    source = open_source(
        actual, predicted, data=data, missing=missing, options=options, weight=sample_weight,
        against=against, id=id, by=by, group=group, time=time, show=show,
        backtest=backtest, bands=None if has_reference else bands,
    )  # fmt: skip
    if source.roles.is_backtest and not has_reference:
        source = open_backtest(source, history, season, selection.requested)
    if features is not None:
        names = [features] if isinstance(features, str) else features
        features = [source.table.resolve_column(str(name)) for name in names]
    coverage = None
    if source.roles.bands:
        if not source.roles.predicted and (source.roles.baselines or selection.named):
            raise InputError(
                f"{format_option('against' if source.roles.baselines else 'metrics')} needs a "
                f"point prediction. Pass {format_option('predicted')}, or the quantile at 0.5."
            )
        with source.table.translate_row_errors():
            coverage = evaluate_coverage(source, seed, leads=leads)
        if not source.roles.predicted:
            return CoverageReport(coverage, source.paths)
    previous, paths = None, list(source.paths)
    if reference is not None:
        with label_reference_errors():
            previous = open_reference(reference, source.roles, missing, options)
        paths += previous.table.paths

    pipeline = EvaluationPipeline(source, seed, features, coverage, previous, reference_before)
    return Report(pipeline.run_passes(selection, leads=leads), paths, pipeline.run_passes)


def _reject_reference_conflicts(backtest: BacktestArguments, bands: BandArguments) -> None:
    if backtest.is_requested:
        raise InputError(
            f"A backtest cannot be compared with a {format_option('reference')}. Name its columns "
            f"with {format_option('group')} and {format_option('time')} instead."
        )
    if bands.bands:
        raise InputError(
            f"Quantiles and intervals cannot be compared with a {format_option('reference')}. "
            "Evaluate each table separately."
        )
