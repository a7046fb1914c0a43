"""The squared errors of the worst rows as areas: one by one, and as fractions of the total."""

import math
from collections.abc import Sequence

from offby.diagnostics.results import WorstRow
from offby.formatting import format_count, format_error, format_percent
from offby.reporting.abbreviation import truncate_middle
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    PlotlySpec,
    build_category_axis,
    build_hidden_axis,
    build_layout,
    build_row_annotations,
    escape_hover_text,
    escape_label,
    escape_labels,
)

# Both are fractions of the largest side.
_SQUARE_GAP = 0.12
_MIN_SLOT_WIDTH = 0.45  # keeps the labels of small squares apart


def _sum_shares(rows: Sequence[WorstRow]) -> float:
    return min(1.0, sum(row.share_squared for row in rows))


def _build_rectangle(
    left: float, width: float, height: float, color: str, hover_text: str
) -> PlotlySpec:
    return {
        "type": "bar",
        "x": [left + width / 2],
        "y": [height],
        "width": [width],
        "marker": {"color": COLORS[color], "line": {"color": COLORS["card"], "width": 0}},
        "hovertext": [hover_text],
        "hoverinfo": "text",
    }


def _format_hover_text(row: WorstRow) -> str:
    return (
        f"<b>{escape_hover_text(row.id)}</b><br>{format_error(row.error)}<br>"
        f"{escape_label(format_percent(row.share_squared))} of the squared error"
    )


def build_squares_chart(rows: Sequence[WorstRow], other_count: int, *, is_weighted: bool) -> Chart:
    """Draw each row's squared error as a square, beside the mean of the `other_count` others."""
    names, hover_texts = [row.id for row in rows], list(map(_format_hover_text, rows))
    areas = [row.share_squared for row in rows]
    note = "Each side is a miss, so each area is a squared error."
    if is_weighted:
        note = "Each area is a squared error times its row's weight."
    if other_count:
        names.append("others")
        hover_texts.append(f"The average of the other {format_count(other_count)}")
        areas.append((1 - _sum_shares(rows)) / other_count)
        note += f" The grey square is the average of the other {format_count(other_count)}."
    traces, centers, points, total_width = [], [], {}, 0.0
    for index, (area, hover_text) in enumerate(zip(areas, hover_texts, strict=True)):
        side = math.sqrt(area / (max(areas) or 1))
        slot_width = max(side, _MIN_SLOT_WIDTH) + _SQUARE_GAP
        center = total_width + slot_width / 2
        centers.append(center)
        total_width += slot_width
        color = "error" if index < len(rows) else "baseline"
        traces.append(_build_rectangle(center - side / 2, side, side, color, hover_text))
        if index < len(rows):
            points[index] = (names[index], center, side)
    x_axis = build_category_axis(names) | {
        "tickvals": centers,
        "ticktext": escape_labels(names, 12),
        "range": [0, total_width],
        "constrain": "domain",
        "constraintoward": "left",
    }
    y_axis = build_hidden_axis(0, 1)
    y_axis |= {"scaleanchor": "x", "constrain": "domain", "constraintoward": "bottom"}
    margin = {"l": 2, "r": 2, "t": 34, "b": 24}
    layout = build_layout(260, x_axis, y_axis, barmode="overlay", margin=margin)
    caption = (
        f"The worst row, {truncate_middle(rows[0].id)}, is {format_error(rows[0].error)} and "
        f"makes up {format_percent(areas[0])} of the squared error."
    )
    return Chart(
        caption, note, traces, layout, build_row_annotations(points), aspect_ratio=total_width
    )


def build_shares_chart(rows: Sequence[WorstRow], other_count: int) -> Chart:
    """Draw the total squared error as one stacked bar: each of `rows`, then the others."""
    share, others = _sum_shares(rows), format_count(other_count)
    traces, left = [], 0.0
    for row in rows:
        trace = _build_rectangle(left, row.share_squared, 1, "error", _format_hover_text(row))
        trace["marker"]["line"]["width"] = int(row.share_squared > 0.005)
        traces.append(trace)
        left += row.share_squared
    hover_text = f"The other {others}: {escape_label(format_percent(1 - share))}"
    traces.append(_build_rectangle(left, 1 - share, 1, "baseline", hover_text))
    caption = (
        f"Together, the worst {len(rows)} of {format_count(len(rows) + other_count)} make up "
        f"{format_percent(share)} of the squared error."
    )
    note = f"The strip is all the squared error. Grey is the other {others}."
    layout = build_layout(40, build_hidden_axis(0, 1), build_hidden_axis(0, 1), barmode="overlay")
    return Chart(caption, note, traces, layout)
