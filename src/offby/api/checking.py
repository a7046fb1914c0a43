"""Release gates on a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from offby.api.coverage_report import CoverageReport
from offby.api.rendering import RenderedResult
from offby.api.report import Report
from offby.diagnostics.comparing.gates import Check, GateResult, run_gates
from offby.diagnostics.comparing.limits import parse_bound, parse_limits
from offby.diagnostics.coverage.gates import CoverageGateResult, check_bands, separate_band_limits
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Evaluation
from offby.errors import InputError, format_option
from offby.formatting import format_list, quote_text
from offby.io.column_names import find_matching_names
from offby.metrics.base import Metric
from offby.metrics.registry import MetricSpecs, resolve_metrics
from offby.metrics.scores import SCORE_METRICS
from offby.reporting.document import Block
from offby.reporting.html.subject import PageSubject, ReportSubject
from offby.reporting.outlines.coverage import outline_coverage_gates
from offby.reporting.outlines.gates import outline_gates
from offby.reporting.sentences.attach import attach_check_text, attach_gate_text
from offby.reporting.serialization.reports import serialize_coverage_gates, serialize_gates
from offby.statistics.paired import DEFAULT_MAX_WORSE


@dataclass(frozen=True, repr=False)
class Verdict(RenderedResult):
    """The result of `check`. It is true if every check passed, and prints one line for each."""

    result: GateResult | CoverageGateResult
    report: Report

    @property
    def checks(self) -> tuple[Check, ...]:
        """The outcome of each limit on each set of rows."""
        return self.result.checks

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return self.result.passed

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as strict JSON values, with None for an undefined number."""
        if isinstance(self.result, CoverageGateResult):
            return serialize_coverage_gates(self.result)
        return serialize_gates(self.result)

    def _build_outline(self) -> list[Block]:
        if isinstance(self.result, CoverageGateResult):
            return outline_coverage_gates(self.result)
        return outline_gates(self.result)

    def _get_page_subject(self) -> PageSubject:
        if isinstance(self.result, CoverageGateResult):
            return self.result
        return ReportSubject(self.result.evaluation, gates=self.result)

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.report.input_paths


def check(
    report: Report,
    *,
    metrics: MetricSpecs = (),
    max_worse: float | str | None = None,
    must_beat: str | Sequence[str] | None = None,
    **limits: float | str | None,
) -> Verdict:
    """Apply limits to a report, and compare its model with each of its baseline models.

    Against a baseline model, the model fails if it is clearly worse, or over `max_worse` worse. A
    ``by`` group fails if it is both. With no limit and no baseline model, the model must be better
    than the mean or, in a backtest, not worse than the naive forecasts.
    An undefined score never passes, and row order has no effect.

    Parameters
    ----------
    report
        The result of `evaluate`, or the ``report`` attribute of a fit.
    metrics
        Replaces the `metrics` of the report. The first decides; with none, MAE and RMSE both do.
    max_worse
        A fraction, or a percentage such as the default ``"5%"``.
    must_beat
        The names of baseline models than which the model must be clearly better.
    **limits
        Inclusive limits, overall and in each group, as ``max_NAME`` or ``min_NAME`` for any metric:
        ``max_mae=50``, ``min_r2=0.8``, ``max_mape="10%"``. ``max_bias`` limits its magnitude. For a
        metric that the report lacks, the rows are read again. Quantiles and intervals have
        ``coverage``, ``coverage_error``, ``pinball``, ``interval_score`` and ``mean_width``; with
        no limit, they must be calibrated.

    Returns
    -------
    Verdict

    Raises
    ------
    InputError
        If `report` is not a report, a limit is not a finite number, or a name is unknown.

    Examples
    --------
    >>> import offby
    >>> report = offby.evaluate([410, 600, 620, 470], [401, 625, 625, 737])
    >>> check(report, max_mae=100).passed, check(report).passed
    (True, False)
    """
    if not isinstance(report, Report):
        raise InputError(
            f"report is a {type(report).__name__}. "
            "Pass the result of evaluate, or the report attribute of a fit."
        )
    limits, band_limits = separate_band_limits(limits, has_quantiles=bool(report.quantiles))
    band_checks = check_bands(report.coverage, band_limits, is_default=not (limits or band_limits))
    if isinstance(report, CoverageReport):
        others = {"metrics": metrics, "max_worse": max_worse, "must_beat": must_beat}
        if names := [*limits, *(name for name, value in others.items() if value)]:
            raise InputError(
                f"{format_option(names[0])} needs a point prediction. "
                f"Pass {format_option('predicted')}, or the quantile at 0.5."
            )
        return Verdict(CoverageGateResult(attach_check_text(band_checks), report.coverage), report)
    current = report.evaluation.selection
    named = resolve_metrics(metrics) or current.named
    parsed_limits = parse_limits(limits, list(dict.fromkeys((*named, *current.requested))))
    tolerance = _parse_max_worse(max_worse, has_baseline=bool(report.comparisons or report.change))
    evaluation = _get_evaluation(report, named, [limit.metric for limit in parsed_limits])
    baselines = _resolve_must_beat(must_beat, evaluation)
    result = run_gates(
        evaluation, parsed_limits, tolerance, baselines, has_other_limits=bool(band_limits)
    )
    result = replace(result, checks=(*result.checks, *band_checks))
    return Verdict(attach_gate_text(result), report)


def _parse_max_worse(value: float | str | None, *, has_baseline: bool) -> float:
    if value is None:
        return DEFAULT_MAX_WORSE
    option, tolerance = (
        format_option("max_worse"),
        parse_bound("max_worse", value, is_fraction=True),
    )
    if tolerance < 0:
        raise InputError(f"{option} must not be negative, but is {value}.")
    if not has_baseline:
        raise InputError(
            f"{option} needs a model to compare with. Pass {format_option('against')} or "
            f"{format_option('reference')}."
        )
    return tolerance


def _get_evaluation(
    report: Report, named: tuple[Metric, ...], limited: Sequence[Metric]
) -> Evaluation:
    """Return the evaluation of `report` or, if it lacks any of the metrics, a new one."""
    current = report.evaluation.selection
    available = {*current.requested, *SCORE_METRICS}
    if named == current.named and available.issuperset(limited):
        return report.evaluation
    names = [metric.name for metric in dict.fromkeys((*named, *limited))]
    if report.reevaluate is None:
        raise InputError(f"This report cannot read its rows again. Create it with metrics={names}.")
    evaluation = report.reevaluate(MetricSelection(named, tuple(limited)))
    before, after = report.scores, evaluation.scores
    if before.n != after.n or not math.isclose(before.mae, after.mae):
        raise InputError("The rows have changed since this report was made. Evaluate them again.")
    return evaluation


def _resolve_must_beat(names: str | Sequence[str] | None, evaluation: Evaluation) -> list[str]:
    option, baselines = (
        format_option("must_beat"),
        [each.against for each in evaluation.comparisons],
    )
    resolved = []
    for name in [names] if isinstance(names, str) else () if names is None else names:
        if not (isinstance(name, str) and (matches := find_matching_names(name, baselines))):
            raise InputError(
                f"{option} names {quote_text(name)}, but the report's baseline models are: "
                f"{format_list(baselines) or 'none'}. Pass it to evaluate as against=."
            )
        resolved.append(matches[0])
    if resolved and (metric := evaluation.selection.primary).is_order_statistic:
        raise InputError(
            f"{option} needs a verdict, which {metric.name} cannot give because it has no "
            f"interval. Put another metric first in {format_option('metrics')}."
        )
    return resolved
