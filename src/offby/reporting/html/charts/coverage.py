"""Charts of the coverage of quantile predictions and prediction intervals."""

from collections.abc import Sequence

from offby.diagnostics.coverage.results import BandScores, CoverageEvaluation, CoverageRow
from offby.formatting import format_count
from offby.reporting.html.charts.bars import BarSpec, build_horizontal_bar_chart
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    PlotlySpec,
    build_axis,
    build_horizon_axis,
    build_layout,
    build_series_traces,
)
from offby.reporting.sentences.coverage import format_coverage

_MIN_CURVE_LEVELS = 3  # fewer points do not make a curve, and are easier to read as bars
_REFERENCE_STYLE = {"color": COLORS["ink"], "width": 1, "dash": "dash"}


def build_coverage_charts(coverage: CoverageEvaluation) -> dict[str, Chart]:
    """Return the calibration chart, and the coverage by horizon if there are several."""
    bands = coverage.overall.bands
    has_curve = (
        max(len(coverage.quantiles), len(coverage.prediction_intervals)) >= _MIN_CURVE_LEVELS
    )
    furthest = max(bands, key=_measure_miscalibration)
    caption = _describe_coverage(furthest)
    caption = f"Furthest from its level, {caption}." if len(bands) > 1 else f"T{caption[1:]}."
    charts = {
        "calibration": _build_curve(caption, coverage) if has_curve else _build_bars(caption, bands)
    }
    if len(coverage.horizons) > 1:
        charts["coverage_horizons"] = _build_horizons_chart(coverage.horizons)
    return charts


def _measure_miscalibration(scores: BandScores) -> float:
    return abs(scores.coverage - scores.level)


def _describe_coverage(scores: BandScores) -> str:
    return f"{scores.band.name} covers {format_coverage(scores.coverage)} of the actual values"


def _build_fraction_axis(title: str) -> PlotlySpec:
    return build_axis(title, tickformat="~%", range=[0, 1.02], fixedrange=True)


def _build_bars(caption: str, bands: Sequence[BandScores]) -> Chart:
    bars = []
    for scores in bands:
        color = "error" if scores.is_miscalibrated else "actual"
        name, text = f"covered by {scores.band.name}", format_coverage(scores.coverage)
        bars.append(BarSpec(name, scores.coverage, text, color, scores.interval))
        bars.append(BarSpec("promised", scores.level, format_coverage(scores.level), "baseline"))
    return build_horizontal_bar_chart(caption, "The thin line is the 95% interval.", bars)


def _build_curve(caption: str, coverage: CoverageEvaluation) -> Chart:
    kinds = {"quantiles": coverage.quantiles, "intervals": coverage.prediction_intervals}
    specs = {
        name: {
            "mode": "lines+markers",
            "x": [scores.level for scores in bands],
            "y": [scores.coverage for scores in bands],
            "error_y": {
                "array": [scores.interval.high - scores.coverage for scores in bands],
                "arrayminus": [scores.coverage - scores.interval.low for scores in bands],
                "color": COLORS["ink"],
                "thickness": 1,
            },
            "hovertext": list(map(_describe_coverage, bands)),
        }
        for name, bands in kinds.items()
        if bands
    }
    layout = build_layout(
        360,
        _build_fraction_axis("promised"),
        _build_fraction_axis("covered"),
        shapes=[{"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": _REFERENCE_STYLE}],
        showlegend=len(specs) > 1,
    )
    note = "Calibrated predictions lie on the dashed line. The thin lines are 95% intervals."
    return Chart(caption, note, build_series_traces(specs), layout)


def _build_horizons_chart(rows: Sequence[CoverageRow]) -> Chart:
    bands = rows[0].bands
    specs = {
        scores.band.name.removeprefix("the "): {
            "mode": "lines+markers",
            "x": [row.key for row in rows],
            "y": [row.bands[index].coverage for row in rows],
            "hovertext": [_describe_coverage(row.bands[index]) for row in rows],
        }
        for index, scores in enumerate(bands)
    }
    level_lines = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": scores.level, "y1": scores.level}
        | {"line": _REFERENCE_STYLE}
        for scores in bands
    ]
    horizon, furthest = max(
        ((row.key, scores) for row in rows for scores in row.bands),
        key=lambda pair: _measure_miscalibration(pair[1]),
    )
    caption = (
        f"Coverage is furthest from its level {format_count(int(horizon or 0), 'step')} ahead, "
        f"where {_describe_coverage(furthest)}."
    )
    layout = build_layout(
        320,
        build_horizon_axis(len(rows)),
        _build_fraction_axis("covered"),
        shapes=level_lines,
        showlegend=len(specs) > 1,
    )
    return Chart(
        caption, "Dashed lines are the promised levels.", build_series_traces(specs), layout
    )
