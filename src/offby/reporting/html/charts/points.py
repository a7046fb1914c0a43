"""Charts of individual rows: against their predictions, along a feature, and as a histogram."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from offby.array_types import FloatArray
from offby.diagnostics.plot_data import WORST_POINT_COUNT
from offby.diagnostics.results import Evaluation
from offby.formatting import (
    format_count,
    format_distinguishable,
    format_error,
    format_number,
    format_percent,
)
from offby.metrics.registry import BIAS
from offby.models.results import FeatureLine
from offby.reporting.abbreviation import truncate_middle
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    PlotlySpec,
    build_axis,
    build_layout,
    build_row_annotations,
    escape_hover_text,
    escape_label,
    escape_labels,
)
from offby.reporting.metric_text import format_score

_SCATTER_HEIGHT = 400
_MAX_SPARSE_POINT_COUNT = 200  # more points overlap, so they are smaller and translucent
_DENSE_ID_WIDTH = 20  # thousands of longer random ids would take the page over 2 MB
_MIN_CALIBRATION_ROWS = 200  # with fewer, the mean of each decile is mostly noise
_ERROR_AXIS_TITLE = "← too high · error · too low →"


def _count_digits(values: FloatArray, resolution: float) -> int:
    """Return the significant digits that show a difference of `resolution` in any of `values`."""
    largest = float(np.abs(values).max())
    extra_digits = math.log10(largest) - math.log10(resolution) if largest and resolution else 0
    return min(15, max(4, math.ceil(extra_digits) + 2))


def _build_point_layout(x_title: str, y_title: str, digits: int) -> PlotlySpec:
    axes = (build_axis(title, hoverformat=f",.{digits}~g") for title in (x_title, y_title))
    return build_layout(_SCATTER_HEIGHT, *axes, showlegend=True)


def _build_point_trace(
    name: str, ids: Sequence[str], x: FloatArray, y: FloatArray, hover: str, marker: PlotlySpec
) -> PlotlySpec:
    is_dense = len(ids) > _MAX_SPARSE_POINT_COUNT
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": x.tolist(),
        "y": y.tolist(),
        "text": escape_labels(ids, _DENSE_ID_WIDTH)
        if is_dense
        else list(map(escape_hover_text, ids)),
        "hovertemplate": f"<b>%{{text}}</b><br>{hover}<extra></extra>",
        "marker": {"size": 5 if is_dense else 9, "opacity": 0.4 if is_dense else 0.9} | marker,
    }


def _build_line_trace(name: str, x: FloatArray, y: FloatArray, style: PlotlySpec) -> PlotlySpec:
    trace = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    return trace | {"name": name, "x": x.tolist(), "y": y.tolist(), "line": style}


def _format_sampling_note(point_count: int, row_count: int) -> str:
    if point_count == row_count:
        return "Every row is drawn."
    return (
        f"Drawn from {format_count(row_count)}: the worst {WORST_POINT_COUNT}, and a random "
        f"sample of {point_count - WORST_POINT_COUNT:,} others."
    )


def _format_axis_title(role: str, actual_name: str) -> str:
    return role if actual_name.lower() == "actual" else f"{role} {escape_label(actual_name, 20)}"


def _build_scatter_chart(
    evaluation: Evaluation,
    caption: str,
    y: FloatArray,
    ideal_y: FloatArray,
    y_name: str,
    y_title: str,
) -> Chart:
    """Chart `y` against the predictions, with the line through `ideal_y`."""
    x, ids = evaluation.plot_data.predicted, evaluation.plot_data.ids
    listed_count = len(evaluation.worst)
    # Rows that were selected for their error need their own marker, or they look like a cluster.
    selected_count = listed_count if len(ids) == evaluation.scores.n else WORST_POINT_COUNT
    listed_marker = {"color": COLORS["error"], "symbol": "diamond", "size": 9, "opacity": 1}
    listed_marker["line"] = {"color": COLORS["card"], "width": 0.5}
    selected_marker = {"color": COLORS["error"], "symbol": "diamond-open", "size": 6}
    other_name = "rows" if selected_count == listed_count else "sample"
    layers: list[tuple[str, slice, PlotlySpec]] = [
        (other_name, slice(selected_count, None), {"color": COLORS["actual"]}),
        (
            f"next {selected_count - listed_count}",
            slice(listed_count, selected_count),
            selected_marker,
        ),
        (f"worst {listed_count}", slice(listed_count), listed_marker),
    ]
    hover = f"predicted %{{x}}<br>{y_name} %{{y}}"
    traces = [
        _build_point_trace(name, ids[rows], x[rows], y[rows], hover, marker)
        for name, rows, marker in layers
        if ids[rows]
    ]
    endpoints = [x.argmin(), x.argmax()]
    style = {"color": COLORS["ink"], "width": 1, "dash": "dash"}
    traces.append(_build_line_trace("exactly right", x[endpoints], ideal_y[endpoints], style))
    resolution = evaluation.misses.median or evaluation.scores.mae
    x_title = _format_axis_title("predicted", evaluation.roles.actual)
    digits = _count_digits(np.concatenate([x, y]), resolution)
    layout = _build_point_layout(x_title, y_title, digits)
    annotations = build_row_annotations(
        {rank: (ids[rank], float(x[rank]), float(y[rank])) for rank in range(listed_count)}
    )
    note = _format_sampling_note(len(ids), evaluation.scores.n)
    return Chart(caption, note, traces, layout, annotations, point_digits=digits)


def build_actual_chart(evaluation: Evaluation) -> Chart:
    """Chart each row's actual value against its prediction."""
    points, r2 = evaluation.plot_data, evaluation.scores.r2
    name = truncate_middle(evaluation.roles.actual)
    if math.isnan(r2):
        caption = "The actual values do not vary, so there is nothing to follow."
    elif r2 > 0:
        caption = f"The predictions account for {format_percent(r2)} of the variation in {name}."
    else:
        caption = f"The predictions follow {name} no better than its mean does."
    title = _format_axis_title("actual", evaluation.roles.actual)
    chart = _build_scatter_chart(
        evaluation, caption, points.actual, points.predicted, "actual", title
    )
    if evaluation.scores.n >= _MIN_CALIBRATION_ROWS:
        deciles = evaluation.calibration
        x, y = deciles["predicted"].to_numpy(), deciles["actual"].to_numpy()
        style = {"color": COLORS["ink"], "width": 2}
        chart.data.append(_build_line_trace("average", x, y, style))
    return chart


def build_errors_chart(evaluation: Evaluation) -> Chart:
    """Chart each row's error against its prediction."""
    codes = {finding.code for finding in evaluation.findings}
    if "error_grows" in codes:
        caption = "The misses grow with the prediction."
    elif "slope" in codes:
        caption = "The error tilts with the prediction, where it should lie level."
    elif format_score(BIAS, evaluation.scores) == "0":
        caption = "On average, predictions are neither too high nor too low."
    else:
        low, high = evaluation.intervals[BIAS.name]
        caveat = ", which could be luck" if low < 0 < high else ""
        caption = f"On average, predictions are {format_error(evaluation.scores.bias)}{caveat}."
    error = evaluation.plot_data.actual - evaluation.plot_data.predicted
    zeros = np.zeros_like(error)
    return _build_scatter_chart(evaluation, caption, error, zeros, "error", _ERROR_AXIS_TITLE)


def build_histogram(evaluation: Evaluation) -> Chart:
    """Chart the distribution of the errors."""
    plot_data, quantiles, scores = evaluation.plot_data, evaluation.misses, evaluation.scores
    bins, counts = list(pairwise(plot_data.bin_edges.tolist())), plot_data.bin_counts.tolist()
    width = bins[0][1] - bins[0][0]
    y_title = "weighted rows" if evaluation.roles.weight else "rows"
    trace = {
        "type": "bar",
        "x": [low + width / 2 for low, _ in bins],
        "y": counts,
        "width": 0.92 * width,
        "marker": {"color": COLORS["error"]},
        "hovertext": [
            f"error {format_distinguishable(low, width)} to {format_distinguishable(high, width)}"
            f"<br>{y_title}: {format_number(count)}"
            for (low, high), count in zip(bins, counts, strict=True)
        ],
        "hoverinfo": "text",
    }
    qualifier = "about " if quantiles.estimated else ""
    caption = (
        f"Half the misses are within {qualifier}{format_number(quantiles.median)}, and nine in "
        f"ten within {qualifier}{format_number(quantiles.p90)}. "
        f"The largest is {format_number(scores.max_error)}."
    )
    note = "Every row is counted."
    if plot_data.histogram_row_count < scores.n:
        note = f"Counted from {plot_data.histogram_row_count:,} of {format_count(scores.n)}"
        note += ", a random sample." if quantiles.estimated else ": those that have weight."
    if plot_data.out_of_range_count:
        note += f" Too far out to draw: {format_count(plot_data.out_of_range_count)}."
    y_axis = build_axis(y_title, fixedrange=True)
    if max(counts) < 6:  # Plotly would choose fractional ticks
        y_axis["dtick"] = 1
    layout = build_layout(260, build_axis(_ERROR_AXIS_TITLE, zeroline=True), y_axis)
    return Chart(caption, note, [trace], layout)


def build_line_chart(evaluation: Evaluation, line: FeatureLine, train_row_count: int) -> Chart:
    """Chart a model of one feature as a curve through its rows."""
    ids, has_test_rows = np.array(line.ids, dtype=object), line.is_test.any()
    layers = [
        ("training" if has_test_rows else "rows", ~line.is_test, "training", "circle"),
        ("held back", line.is_test, "held-back", "square"),
    ]
    traces = [
        _build_point_trace(
            name,
            ids[mask].tolist(),
            line.x[mask],
            line.actual[mask],
            "%{x}: actual %{y}",
            {"color": COLORS[color], "symbol": symbol},
        )
        for name, mask, color, symbol in layers
        if mask.any()
    ]
    style = {"color": COLORS["predicted"], "width": 2.5}
    traces.append(_build_line_trace("the rule", line.curve_x, line.curve_y, style))
    x_by_row = dict(zip(zip(line.ids, line.actual.tolist(), strict=True), line.x, strict=True))
    points = {
        rank: (row.id, float(x_by_row[row.id, row.actual]), row.actual)
        for rank, row in enumerate(evaluation.worst)
        if (row.id, row.actual) in x_by_row
    }
    explanation = "A held-back row's error is its height above or below the line."
    if not has_test_rows:
        predictions = [evaluation.worst[rank].predicted for rank in points]
        traces += [_build_error_trace(list(points.values()), predictions)] if points else []
        explanation = (
            "The line is fitted to all rows, but each row is scored by a rule fitted without it. "
            "For the worst rows, the stroke shows that error."
        )
    target = evaluation.roles.actual
    caption = (
        f"The rule predicts {truncate_middle(target)} from {truncate_middle(line.feature)} alone."
    )
    row_count = evaluation.scores.n + (train_row_count if has_test_rows else 0)
    subject = "Every row"
    if len(ids) < row_count:
        subject = f"A sample of {len(ids):,} of {format_count(row_count)}"
    digits = max(
        _count_digits(line.actual, evaluation.scores.mae),
        _count_digits(line.x, float(np.ptp(line.x)) / len(line.x)),
    )
    layout = _build_point_layout(escape_label(line.feature), escape_label(target), digits)
    note, annotations = f"{subject} is drawn. {explanation}", build_row_annotations(points)
    return Chart(caption, note, traces, layout, annotations, point_digits=digits)


def _build_error_trace(
    points: Sequence[tuple[str, float, float]], predictions: Sequence[float]
) -> PlotlySpec:
    """Build a vertical segment from each (id, x, actual) to its out-of-fold prediction."""
    errors = [actual - value for (_, _, actual), value in zip(points, predictions, strict=True)]
    error_bars = {"symmetric": False, "array": errors, "arrayminus": [0] * len(errors)}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "prediction when held back",
        "x": [x for _, x, _ in points],
        "y": list(predictions),
        "error_y": error_bars | {"color": COLORS["error"], "thickness": 1.5, "width": 0},
        "marker": {"color": COLORS["error"], "symbol": "line-ew-open", "size": 9},
        "hovertext": [
            f"<b>{escape_hover_text(row_id)}</b><br>{format_error(error)} when held back"
            for (row_id, _, _), error in zip(points, errors, strict=True)
        ],
        "hoverinfo": "text",
    }
