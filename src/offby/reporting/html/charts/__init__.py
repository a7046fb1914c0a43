"""The charts of a report, by name."""

import textwrap
from typing import Any

from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.breakdowns.grouping import Grouping
from offby.diagnostics.coverage.gates import CoverageGateResult
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.errors import InputError
from offby.formatting import format_list, quote_text
from offby.metrics.registry import MAE, RMSE
from offby.metrics.scores import Scores
from offby.reporting.html.charts import breakdowns, leads, points, scores, worst_rows
from offby.reporting.html.charts.backtests import build_backtest_charts
from offby.reporting.html.charts.change import build_change_chart
from offby.reporting.html.charts.coverage import build_coverage_charts
from offby.reporting.html.charts.primitives import COLORS, Chart, escape_label
from offby.reporting.html.subject import PageSubject, ReportSubject
from offby.roles import ColumnRoles

_TITLE_LINE_LENGTH = 80  # characters
_TITLE_LINE_HEIGHT = 22  # pixels
_TYPICAL_FIGURE_WIDTH = 900  # pixels


def build_charts(subject: PageSubject) -> dict[str, Chart]:
    """Return the charts that apply to `subject`."""
    if isinstance(subject, ReportSubject):
        return _build_report_charts(subject)
    if isinstance(subject, CoverageGateResult):
        return build_coverage_charts(subject.coverage)
    if isinstance(subject, CoverageEvaluation):
        return build_coverage_charts(subject)
    charts = {"ranking": scores.build_ranking_chart(subject)}
    if subject.backtest:
        charts |= build_backtest_charts(subject.backtest, subject.selection.primary)
    first_scores = subject.ranking.models[0].scores
    return charts | _build_breakdown_charts(
        subject.grouping, subject.periods, subject.roles, first_scores
    )


def _build_report_charts(subject: ReportSubject) -> dict[str, Chart]:
    evaluation, fit = subject.evaluation, subject.fit
    metrics = dict.fromkeys((evaluation.selection.primary, MAE, RMSE))
    charts = {
        metric.name if metric in (MAE, RMSE) else "primary": scores.build_models_chart(
            evaluation, metric
        )
        for metric in metrics
    }
    if evaluation.change:
        charts["change"] = build_change_chart(evaluation.change)
    if evaluation.backtest:
        charts |= build_backtest_charts(evaluation.backtest, evaluation.selection.primary)
    if evaluation.coverage:
        charts |= build_coverage_charts(evaluation.coverage)
    if fit:
        charts["training"] = scores.build_training_chart(fit.train, evaluation.scores)
    if fit and fit.line:
        charts["line"] = points.build_line_chart(evaluation, fit.line, fit.train.n)
    if worst := evaluation.worst:
        other_count = evaluation.scores_without_worst.n
        is_weighted = bool(evaluation.roles.weight)
        charts["squares"] = worst_rows.build_squares_chart(
            worst, other_count, is_weighted=is_weighted
        )
        if other_count:
            charts["shares"] = worst_rows.build_shares_chart(worst, other_count)
    for rank, lead in enumerate(evaluation.leads, 1):
        charts[f"lead_{rank}"] = leads.build_lead_chart(lead, evaluation.scores.n)
        if lead.is_pattern and lead.bars:
            charts[f"lead_{rank}_profile"] = leads.build_profile_chart(lead, evaluation.scores.bias)
    charts["actual"] = points.build_actual_chart(evaluation)
    charts["errors"] = points.build_errors_chart(evaluation)
    charts["distribution"] = points.build_histogram(evaluation)
    return charts | _build_breakdown_charts(
        evaluation.grouping, evaluation.period_breakdown, evaluation.roles, evaluation.scores
    )


def _build_breakdown_charts(
    grouping: Grouping | None, periods: Breakdown | None, roles: ColumnRoles, overall: Scores
) -> dict[str, Chart]:
    charts = {}
    if grouping:
        charts["groups"] = breakdowns.build_groups_chart(grouping.breakdown, roles.by, overall)
    if periods and roles.time:
        charts["time"] = breakdowns.build_time_chart(periods, roles.time)
    return charts


def build_figure(name: str, subject: PageSubject) -> Any:
    """Return the chart `name` as a Plotly figure, with its caption as the title."""
    charts = build_charts(subject)
    if name not in charts:
        names = format_list(map(quote_text, charts), "or", len(charts))
        raise InputError(f"This report has no chart named {quote_text(name)}. Use {names}.")
    from plotly.graph_objects import Figure

    chart = charts[name]
    caption_lines = textwrap.wrap(chart.caption, _TITLE_LINE_LENGTH)
    note_lines = textwrap.wrap(chart.note, _TITLE_LINE_LENGTH)
    line_count = len(caption_lines) + len(note_lines) + 2 + chart.layout["showlegend"]
    top_margin, height = _TITLE_LINE_HEIGHT * line_count, chart.layout["height"]
    if chart.aspect_ratio:
        height = min(height, round(_TYPICAL_FIGURE_WIDTH / chart.aspect_ratio) + 40)
    title = {
        "text": _join_lines(caption_lines),
        "subtitle": {"text": _join_lines(note_lines)},
        "font": {"size": 15, "color": COLORS["ink"]},
        "x": 0,
        "xref": "paper",
        "y": 1,
        "yanchor": "top",
        "pad": {"t": 24},
    }
    overrides = {
        "template": "none",
        "title": title,
        "height": height + top_margin + 16,
        "margin": {"l": 16, "r": 16, "t": top_margin, "b": 16},
    }
    return Figure(chart.data, chart.layout | overrides)


def _join_lines(lines: list[str]) -> str:
    return "<br>".join(escape_label(line, _TITLE_LINE_LENGTH) for line in lines)
