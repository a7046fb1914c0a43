"""Bar charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from offby.formatting import format_count
from offby.metrics.base import Metric
from offby.metrics.scores import Scores
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    PlotlySpec,
    build_hidden_axis,
    build_layout,
    escape_hover_text,
    escape_label,
    escape_labels,
)
from offby.reporting.metric_text import format_score
from offby.results import Interval

_BAR_HEIGHT = 46
_BAR_NAME_WIDTH = 30  # with its value and row count, the label fits on a phone


@dataclass(frozen=True)
class BarSpec:
    """One bar. `text` is its formatted value, and `color` is a key of `COLORS`."""

    name: str
    value: float
    text: str
    color: str
    interval: Interval | None = None
    row_count: int | None = None
    base: float = 0.0  # where the bar starts

    @classmethod
    def from_scores(
        cls,
        name: str,
        metric: Metric,
        scores: Scores,
        color: str,
        interval: Interval | None = None,
        *,
        is_counted: bool = False,
    ) -> Self:
        """Build the bar of `metric`, with the row count in its label if `is_counted`."""
        value, text = scores.get_value(metric), format_score(metric, scores)
        return cls(name, value, text, color, interval, scores.n if is_counted else None)

    @property
    def has_interval(self) -> bool:
        """Whether there is an interval with finite bounds."""
        return self.interval is not None and all(map(math.isfinite, self.interval))

    @property
    def suffix(self) -> str:
        """The text after the name."""
        return "" if self.row_count is None else f" ({format_count(self.row_count)})"


def _format_bar_hover_text(bar: BarSpec) -> str:
    return f"<b>{escape_label(bar.text)}</b><br>{escape_hover_text(bar.name)}{bar.suffix}"


def _build_bar_trace(bars: Sequence[BarSpec]) -> PlotlySpec:
    return {
        "type": "bar",
        "marker": {"color": [COLORS[bar.color] for bar in bars], "cornerradius": 2},
        "hovertext": list(map(_format_bar_hover_text, bars)),
        "hoverinfo": "text",
    }


def _build_interval_trace(index: int, interval: Interval) -> PlotlySpec:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": list(interval),
        "y": [index, index],
        "line": {"color": COLORS["ink"], "width": 1.5},
        "marker": {"symbol": "line-ns-open", "size": 8, "color": COLORS["ink"]},
        "hoverinfo": "skip",
    }


def build_bar_label(index: int, text: str, hover_text: str) -> PlotlySpec:
    """Build the label above the horizontal bar at `index`, from escaped texts."""
    return {
        "text": text,
        "hovertext": hover_text,
        "font": {"size": 13, "color": COLORS["ink"]},
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "y": index - 0.16,
        "yanchor": "bottom",
        "borderpad": 0,
        "showarrow": False,
    }


def build_horizontal_bar_chart(caption: str, note: str, bars: Sequence[BarSpec]) -> Chart:
    """Build horizontal bars, each below its label, so that labels fit on a narrow screen."""
    values, indices = [bar.value for bar in bars], list(range(len(bars)))
    trace = _build_bar_trace(bars) | {"orientation": "h", "x": values, "y": indices, "width": 0.3}
    intervals = {
        index: bar.interval for index, bar in enumerate(bars) if bar.interval and bar.has_interval
    }
    if any(bar.base for bar in bars):
        trace["base"] = [bar.base for bar in bars]
    ends = filter(math.isfinite, (bar.base + bar.value for bar in bars))
    extent = [0.0, *ends, *(bound for interval in intervals.values() for bound in interval)]
    low, high = min(extent), max(extent)
    zero_lines = [
        {"type": "line", "x0": 0, "x1": 0, "y0": index - 0.15, "y1": index + 0.25}
        | {"line": {"color": COLORS["ink"], "width": 1}}
        for index in indices
        if low < 0
    ]
    names = escape_labels([bar.name for bar in bars], _BAR_NAME_WIDTH)
    labels = [
        build_bar_label(
            index,
            f"<b>{escape_label(bar.text)}</b>  {name}{bar.suffix}",
            _format_bar_hover_text(bar),
        )
        for index, (bar, name) in enumerate(zip(bars, names, strict=True))
    ]
    layout = build_layout(
        _BAR_HEIGHT * len(bars) + 8,
        build_hidden_axis(1.01 * low, 1.01 * high or -0.01 * low or 1),
        build_hidden_axis(len(bars) - 0.7, -0.65),
        annotations=labels,
        shapes=zero_lines,
    )
    interval_traces = map(_build_interval_trace, intervals, intervals.values())
    return Chart(caption, note, [trace, *interval_traces], layout)


def build_vertical_bar_chart(
    caption: str, note: str, bars: Sequence[BarSpec], x_axis: PlotlySpec, y_axis: PlotlySpec
) -> Chart:
    """Build vertical bars, for many ordered values."""
    trace = _build_bar_trace(bars) | {"x": list(range(len(bars))), "y": [bar.value for bar in bars]}
    layout = build_layout(320, x_axis, y_axis | {"zeroline": True, "fixedrange": True})
    return Chart(caption, note, [trace], layout)
