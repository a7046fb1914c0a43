"""Render the full page, and the summary that a notebook displays."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from offby.diagnostics.coverage.gates import CoverageGateResult
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.metrics.registry import DEFAULT_METRICS
from offby.reporting.abbreviation import abbreviate_names, truncate_middle
from offby.reporting.document import escape_control_characters
from offby.reporting.html import content
from offby.reporting.html.charts import build_charts
from offby.reporting.html.gates import format_check_cells
from offby.reporting.html.script_data import pack_charts, pack_plotly, serialize_row_moments
from offby.reporting.html.subject import PageSubject, ReportSubject
from offby.reporting.html.templating import create_environment
from offby.reporting.metric_text import format_score
from offby.reporting.outlines import actions, breakdowns, coverage, leaderboard
from offby.reporting.outlines.change import outline_change
from offby.reporting.outlines.evaluation import outline_evaluation_backtest
from offby.reporting.outlines.fit import format_skill
from offby.reporting.outlines.score_table import build_score_table
from offby.reporting.privacy import list_shareable_columns
from offby.reporting.sentences import change, comparisons, gates, scores
from offby.reporting.sentences.backtests import describe_backtest
from offby.reporting.sentences.leaderboard import describe_leaderboard, format_leaderboard_headline
from offby.reporting.sentences.notes import format_note

_FILTERS: list[Callable[..., Any]] = [
    abbreviate_names,
    format_note,
    truncate_middle,
]
# Templates use the sentences and tables of the text report, so that the two always agree.
_FUNCTIONS: list[Callable[..., Any]] = [
    actions.rank_actions,
    breakdowns.outline_groups,
    breakdowns.outline_periods,
    build_score_table,
    change.describe_unshared_columns,
    change.format_decomposition,
    change.format_difference,
    describe_backtest,
    comparisons.describe_primary_metric,
    coverage.outline_coverage,
    coverage.outline_coverage_report,
    describe_leaderboard,
    format_check_cells,
    format_leaderboard_headline,
    format_score,
    format_skill,
    gates.describe_gate_assumptions,
    gates.format_check_scope,
    gates.format_gate_headline,
    leaderboard.build_leaderboard_table,
    leaderboard.outline_best_forecast,
    leaderboard.outline_winners,
    list_shareable_columns,
    outline_change,
    outline_evaluation_backtest,
    scores.describe_error_distribution,
    scores.describe_scored_rows,
    scores.format_score_interval,
    scores.summarize_scores,
]


def render_page(subject: PageSubject) -> str:
    """Return a self-contained HTML document."""
    charts = build_charts(subject)
    context: dict[str, Any] = {
        "charts": charts,
        "packed_charts": pack_charts(charts),
        "packed_plotly": pack_plotly(),
    }
    if isinstance(subject, ReportSubject):
        context["row_moments"] = serialize_row_moments(subject.evaluation)
    return _render_template("page", subject, context)


def render_summary(subject: PageSubject) -> str:
    """Return an HTML fragment with scoped styles and no script."""
    return _render_template("summary", subject, {})


def _render_template(kind: str, subject: PageSubject, context: dict[str, Any]) -> str:
    environment = create_environment().overlay(finalize=_escape_output)
    environment.globals.update({function.__name__: function for function in _FUNCTIONS})
    environment.globals.update(content=content, DEFAULT_METRICS=DEFAULT_METRICS)
    environment.filters.update({function.__name__: function for function in _FILTERS})
    name, variables = _select_template(subject)
    return environment.get_template(f"{name}_{kind}.html").render(context | variables)


def _select_template(subject: PageSubject) -> tuple[str, dict[str, Any]]:
    """Return the name of the templates for `subject`, and their variables."""
    match subject:
        case ReportSubject(evaluation, fit, gate_result):
            checks = gate_result.checks if gate_result else ()
            variables = {"evaluation": evaluation, "fit": fit, "gates": gate_result}
            return "report", variables | {"roles": evaluation.roles, "checks": checks}
        case CoverageGateResult(checks, result):
            return "coverage", {"coverage": result, "roles": result.roles, "checks": checks}
        case CoverageEvaluation():
            return "coverage", {"coverage": subject, "roles": subject.roles, "checks": ()}
    return "leaderboard", {"leaderboard": subject, "roles": subject.roles, "checks": ()}


def _escape_output(value: object) -> object:
    """Escape bidirectional overrides, which would reorder the text around a cell."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return escape_control_characters(value)
    return value
