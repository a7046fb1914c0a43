"""Building blocks of all charts: colors, escaped labels, axes and layouts.

Charts are plain dictionaries, because importing Plotly and validating figures with it would take
longer than rendering the rest of the page.
"""

import html
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from offby.metrics.base import Metric
from offby.reporting.abbreviation import abbreviate_names, truncate_middle
from offby.reporting.document import escape_control_characters
from offby.reporting.html.templating import read_asset

PlotlySpec = dict[str, Any]

# The light scheme, which comes first in the style sheet. charts.js substitutes the dark one.
COLORS: dict[str, str] = dict(reversed(re.findall(r"--([\w-]+): (#\w{6})", read_asset("base.css"))))
_FONT = "-apple-system, BlinkMacSystemFont, Segoe UI, Roboto, Helvetica Neue, Arial, sans-serif"
_SERIES_STYLES = (
    ("error", "circle", "solid"),
    ("predicted", "diamond", "dash"),
    ("actual", "square", "dot"),
    ("held-back", "triangle-up", "dashdot"),
    ("baseline", "x", "longdash"),
    ("ink", "star", "longdashdot"),
)
_HOVER_LINE_WIDTH, _MAX_HOVER_LENGTH = 40, 300


@dataclass(frozen=True)
class Chart:
    """A figure, the caption that states its conclusion, and a note on how to read it."""

    caption: str
    note: str
    data: list[PlotlySpec]
    layout: PlotlySpec
    row_annotations: dict[int, PlotlySpec] = field(default_factory=dict)  # by rank of worst row
    aspect_ratio: float | None = None  # width / height, if the height follows the width
    point_digits: int | None = None  # significant digits of labeled points that a page must keep


def escape_label(text: str, width: int = 36) -> str:
    """Truncate `text` and escape what Plotly interprets: tags and, with MathJax, dollar signs.

    >>> escape_label("<b>$5")
    '&lt;b&gt;&#36;5'
    """
    return _escape_markup(truncate_middle(text, width))


def escape_labels(names: Sequence[str], width: int = 36) -> list[str]:
    """Escape and truncate `names`, keeping different names different."""
    return list(map(_escape_markup, abbreviate_names(names, width)))


def escape_hover_text(text: str) -> str:
    """Escape `text`, and wrap it instead of truncating it."""
    lines = textwrap.wrap(truncate_middle(text, _MAX_HOVER_LENGTH), _HOVER_LINE_WIDTH)
    return "<br>".join(map(_escape_markup, lines))


def _escape_markup(text: str) -> str:
    return html.escape(escape_control_characters(text), quote=False).replace("$", "&#36;")


def build_axis(title: str = "", **overrides: Any) -> PlotlySpec:
    """Build a numeric axis with a light grid."""
    return {
        "title": {"text": title, "standoff": 10},
        "automargin": True,
        "gridcolor": COLORS["wash"],
        "zeroline": False,
        "zerolinecolor": COLORS["baseline"],
        "exponentformat": "B",
        "separatethousands": True,
        **overrides,
    }


def build_metric_axis(metric: Metric) -> PlotlySpec:
    """Build an axis from 0 for the values of `metric`."""
    axis = build_axis(escape_label(metric.label), rangemode="tozero", fixedrange=True)
    return axis | {"tickformat": "~%"} if metric.unit == "fraction" else axis


def build_horizon_axis(horizon_count: int) -> PlotlySpec:
    """Build an axis of whole steps."""
    axis = build_axis("steps ahead", fixedrange=True)
    return axis | {"dtick": 1} if horizon_count <= 12 else axis  # Plotly would choose fractions


def build_category_axis(names: Sequence[str], title: str = "") -> PlotlySpec:
    """Build an axis with `names` at 0, 1, 2 and so on, so that equal names are not merged."""
    return build_axis(title, showgrid=False, fixedrange=True) | {
        "tickvals": list(range(len(names))),
        "ticktext": escape_labels(names, 20),
        "autotickangles": [0, -45, -90],
        "ticklabeloverflow": "allow",
    }


def build_hidden_axis(low: float, high: float) -> PlotlySpec:
    """Build an invisible axis with a fixed range."""
    return {"visible": False, "fixedrange": True, "range": [low, high]}


def build_layout(
    height: int, x_axis: PlotlySpec, y_axis: PlotlySpec, **overrides: Any
) -> PlotlySpec:
    """Build a figure's layout."""
    return {
        "height": height,
        "xaxis": x_axis,
        "yaxis": y_axis,
        "margin": {"l": 2, "r": 2, "t": 6, "b": 2},
        "font": {"family": _FONT, "size": 12, "color": COLORS["muted"]},
        "paper_bgcolor": COLORS["card"],
        "plot_bgcolor": COLORS["card"],
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": COLORS["card"],
            "bordercolor": COLORS["baseline"],
            "font": {"family": _FONT, "color": COLORS["ink"]},
            "align": "left",
        },
        **overrides,
    }


def build_row_annotations(
    points: Mapping[int, tuple[str, float, float]],
) -> dict[int, PlotlySpec]:
    """Build a label for each (id, x, y), by rank. charts.js chooses the offsets `ax` and `ay`."""
    labels = escape_labels([row_id for row_id, _, _ in points.values()], 20)
    style = {
        "ax": 0,
        "ay": 0,
        "standoff": 4,
        "arrowhead": 0,
        "arrowwidth": 1.5,
        "arrowcolor": COLORS["ink"],
        "bgcolor": COLORS["highlight"],
        "bordercolor": COLORS["ink"],
        "borderpad": 3,
        "font": {"color": COLORS["ink"]},
    }
    return {
        rank: {"text": label, "x": x, "y": y, "hovertext": escape_hover_text(row_id)} | style
        for label, (rank, (row_id, x, y)) in zip(labels, points.items(), strict=True)
    }


def build_series_traces(specs: Mapping[str, PlotlySpec]) -> list[PlotlySpec]:
    """Build a scatter trace for each name in `specs`, each with its own color, symbol and dash."""
    return [
        {
            "type": "scatter",
            "name": label,
            "line": {"color": COLORS[color], "dash": dash, "width": 2},
            "marker": {"color": COLORS[color], "symbol": symbol, "size": 9, "line": {"width": 0}},
            "hoverinfo": "text",
            "cliponaxis": False,
        }
        | spec
        for label, spec, (color, symbol, dash) in zip(
            escape_labels(list(specs)), specs.values(), cycle(_SERIES_STYLES)
        )
    ]
