"""Charts of every model's primary metric in each group and period."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.comparing.ranking import Ranking
from offby.formatting import format_count, format_list
from offby.metrics.base import Metric
from offby.metrics.scores import Scores
from offby.reporting.abbreviation import abbreviate_names, truncate_middle
from offby.reporting.html.charts.bars import BarSpec, build_bar_label, build_horizontal_bar_chart
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    PlotlySpec,
    build_category_axis,
    build_hidden_axis,
    build_layout,
    build_metric_axis,
    build_series_traces,
    escape_hover_text,
    escape_label,
    escape_labels,
)
from offby.reporting.html.content import describe_direction, format_metric_subject
from offby.reporting.metric_text import format_score
from offby.reporting.outlines.breakdowns import (
    format_winner,
    list_period_labels,
    select_listed_groups,
)

_MAX_DRAWN_GROUPS = 12
_MAX_DRAWN_MODELS = 6  # as many as there are styles
_GROUP_HEIGHT = 46


def build_groups_chart(breakdown: Breakdown, key_columns: Sequence[str], overall: Scores) -> Chart:
    """Chart the groups in which the first model is worst. `overall` are that model's scores."""
    metric, indices = breakdown.selection.primary, breakdown.list_worst_indices(_MAX_DRAWN_GROUPS)
    groups = [(breakdown.labels[index], breakdown.rank_models(index)) for index in indices]
    groups = [group for group in groups if _has_value(group[1], metric)] or groups[:1]
    if len(breakdown.model_names) > 1:
        return _build_dot_chart(breakdown, groups)
    bars = [
        BarSpec.from_scores(
            label, metric, model.scores, "error", model.intervals[metric.name], is_counted=True
        )
        for label, ranking in groups
        for model in ranking.models
    ]
    total = BarSpec.from_scores("all rows", metric, overall, "baseline")
    worst_name = abbreviate_names([bar.name for bar in bars])[0]
    caption = (
        f"{format_metric_subject(metric)} "
        f"is worst where {format_list(map(truncate_middle, key_columns))} is "
        f"{worst_name}: {bars[0].text}, against {total.text} overall."
    )
    note = f"{metric.label}, worst first, with 95% intervals. A group of few rows can lead by luck."
    return build_horizontal_bar_chart(caption, note, [*bars, total])


def build_time_chart(breakdown: Breakdown, time_column: str) -> Chart:
    """Chart every model in each period."""
    metric, labels = breakdown.selection.primary, list_period_labels(breakdown)
    periods = [(label, breakdown.rank_models(index)) for index, label in enumerate(labels)]
    traces = _build_model_traces(breakdown, periods, "y", mode="lines+markers")
    scored = [
        (label, ranking.models[0].scores)
        for label, ranking in periods
        if _has_value(ranking, metric)
    ]
    if len(breakdown.model_names) > 1:
        caption = _count_wins([ranking for _, ranking in periods], metric, "period")
    elif scored:
        scored.sort(key=lambda period: period[1].get_value(metric))
        low, high = (f"{format_score(metric, s)} ({label})" for label, s in (scored[0], scored[-1]))
        caption = f"{format_metric_subject(metric)} ranges over time from {low} to {high}."
    else:
        caption = f"{metric.label} is undefined in every period."
    layout = build_layout(
        320,
        build_category_axis(
            [start for start, _ in breakdown.keys.iter_rows()], escape_label(time_column)
        ),
        build_metric_axis(metric),
        showlegend=len(traces) > 1,
    )
    note = f"{describe_direction(metric, 'lower')} Each period is labelled with its start."
    return Chart(caption, note, traces, layout)


def _has_value(ranking: Ranking, metric: Metric) -> bool:
    return math.isfinite(ranking.models[0].scores.get_value(metric))


def _count_wins(rankings: Sequence[Ranking], metric: Metric, noun: str) -> str:
    """Return in how many of `rankings` each model is first, and how often clearly."""
    decided = [ranking for ranking in rankings if not ranking.is_tied]
    wins = Counter(ranking.best.name for ranking in decided).most_common()
    clear_wins = Counter(ranking.best.name for ranking in decided if ranking.is_clear)
    labels = abbreviate_names([name for name, _ in wins])
    clauses = [
        f"{label} is best in {count} ({clear_wins[name] or 'none'} clearly)"
        for label, (name, count) in zip(labels, wins, strict=True)
    ]
    summary = format_list(clauses, max_items=3) or "no model is ahead in any"
    return f"By {metric.label}, of {format_count(len(rankings), noun)}, {summary}."


def _build_model_traces(
    breakdown: Breakdown, subsets: Sequence[tuple[str, Ranking]], value_axis: str, **overrides: Any
) -> list[PlotlySpec]:
    """Build a trace for each model, or for the first and those with the best mean rank."""
    metric, names = breakdown.selection.primary, breakdown.model_names
    others = sorted(
        range(1, len(names)), key=lambda i: sum(ranking.models[i].rank for _, ranking in subsets)
    )
    specs = {}
    for index in sorted([0, *others[: _MAX_DRAWN_MODELS - 1]]):
        scores = [ranking.models[index].scores for _, ranking in subsets]
        specs[names[index]] = {
            "xy".replace(value_axis, ""): list(range(len(subsets))),
            value_axis: [each.get_value(metric) for each in scores],
            "hovertext": [
                f"<b>{escape_label(format_score(metric, each))}</b> "
                f"{escape_hover_text(names[index])}<br>{escape_hover_text(label)}"
                for each, (label, _) in zip(scores, subsets, strict=True)
            ],
            **overrides,
        }
    return build_series_traces(specs)


def _build_dot_chart(breakdown: Breakdown, groups: Sequence[tuple[str, Ranking]]) -> Chart:
    """Chart a line for each group, with a marker for each model and the winner's name."""
    metric = breakdown.selection.primary
    names = escape_labels([label for label, _ in groups], 24)
    annotations = [
        build_bar_label(
            index,
            f"<b>{name}</b>  best: {escape_label(format_winner(ranking))}",
            escape_hover_text(label),
        )
        for index, (name, (label, ranking)) in enumerate(zip(names, groups, strict=True))
    ]
    rules = [
        {"type": "line", "layer": "below", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
        | {"line": {"color": COLORS["rule"], "width": 1}}
        for y in range(len(groups))
    ]
    layout = build_layout(
        _GROUP_HEIGHT * len(groups) + 110,
        build_metric_axis(metric) | {"showgrid": False},
        build_hidden_axis(len(groups) - 0.6, -0.7),
        annotations=annotations,
        shapes=rules,
        showlegend=True,
    )
    listed = [breakdown.rank_models(index) for index in select_listed_groups(breakdown)[0]]
    noun = "group" if len(listed) == len(breakdown) else "listed group"
    note = describe_direction(metric, "further left")
    if len(groups) < len(breakdown):
        first_name = truncate_middle(breakdown.model_names[0])
        note += f" Drawn: the {len(groups)} in which {first_name} is worst."
    traces = _build_model_traces(breakdown, groups, "x", mode="markers")
    return Chart(_count_wins(listed, metric, noun), note, traces, layout)
