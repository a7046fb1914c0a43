"""The charts of a lead: the figures that its sentence quotes, and its column's whole profile."""

import math

from offby.formatting import format_error, format_list, format_number
from offby.reporting.abbreviation import truncate_middle
from offby.reporting.html.charts.bars import (
    BarSpec,
    build_horizontal_bar_chart,
    build_vertical_bar_chart,
)
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    build_axis,
    build_category_axis,
    escape_label,
)
from offby.reporting.sentences.columns import format_predicate
from offby.results import Interval
from offby.slices.results import Lead

_MAX_HORIZONTAL_BARS = 5
_MAX_NAME_LENGTH = 30


def build_lead_chart(lead: Lead, row_count: int) -> Chart:
    """Chart the figures in the sentence of `lead`, in a table of `row_count` rows."""
    name = lead.where if len(lead.where) <= _MAX_NAME_LENGTH else "these rows"
    if lead.kind == "scatter":
        return _build_scatter_chart(lead, name)
    names = [name, *(format_predicate(effect.predicate) for effect in lead.slices[1:])]
    bars = [
        _build_error_bar(
            name, effect.mean_error, effect.row_count, "error",
            effect.mean_interval if lead.confirmed else None,
        )
        for name, effect in zip(names, lead.slices, strict=True)
    ]  # fmt: skip
    main, note = lead.slices[0], "The average error of the rows."
    if main.regular_mean_error is not None:
        bars.insert(
            1, _build_error_bar("without the extreme rows", main.regular_mean_error, None, "error")
        )
    if len(lead.slices) == 1:
        bars.append(
            _build_error_bar("all other rows", main.other_mean_error, row_count - lead.rows)
        )
    if bars[0].has_interval:
        note += " The thin line is the 95% interval."
    return build_horizontal_bar_chart(lead.text, note, bars)


def build_profile_chart(lead: Lead, bias: float) -> Chart:
    """Chart the mean error in each value or range of a lead's column."""
    column = format_list(lead.columns)
    bars = [
        _build_error_bar(bar.label, bar.bias, bar.rows, "error" if bar.marked else "baseline")
        for bar in lead.bars
    ]
    note = f"The average error by {truncate_middle(column)}. Orange marks the rows of this lead."
    if len(bars) <= _MAX_HORIZONTAL_BARS:
        return build_horizontal_bar_chart(lead.text, note, bars)
    names = [bar.name.replace(" to just under ", " to ") for bar in bars]
    chart = build_vertical_bar_chart(
        lead.text,
        f"{note} The dashed line is the overall bias.",
        bars,
        build_category_axis(names, escape_label(column)),
        build_axis("← too high · too low →"),
    )
    bias_line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": bias, "y1": bias}
    style = {"color": COLORS["ink"], "width": 1, "dash": "dash"}
    chart.layout["shapes"] = [bias_line | {"line": style}]
    return chart


def _build_scatter_chart(lead: Lead, name: str) -> Chart:
    """Chart the two absolute errors whose difference and ratio the sentence quotes."""
    usual = lead.effect / (lead.scatter_ratio - 1) if lead.scatter_ratio < math.inf else 0.0
    size = usual + lead.effect
    bars = [
        BarSpec(name, size, format_number(size), "error", row_count=lead.rows),
        BarSpec("usual for such predictions", usual, format_number(usual), "baseline"),
    ]
    return build_horizontal_bar_chart(lead.text, "The average miss.", bars)


def _build_error_bar(
    name: str,
    error: float,
    row_count: int | None,
    color: str = "baseline",
    interval: Interval | None = None,
) -> BarSpec:
    return BarSpec(name, error, format_error(error) if error else "0", color, interval, row_count)
