"""Charts of a backtest: the error by horizon, and the forecasts of the worst series."""

import polars as pl

from offby.diagnostics.backtesting.results import BacktestResult
from offby.formatting import format_count, format_number
from offby.io.parsing.labels import convert_to_text
from offby.metrics.base import Metric
from offby.reporting.abbreviation import abbreviate_names, truncate_middle
from offby.reporting.html.charts.primitives import (
    COLORS,
    Chart,
    build_axis,
    build_horizon_axis,
    build_layout,
    build_metric_axis,
    build_series_traces,
    escape_hover_text,
    escape_label,
)
from offby.reporting.html.content import describe_direction, format_metric_subject
from offby.reporting.metric_text import format_metric_value

_MAX_DRAWN_TIMES = 120


def build_backtest_charts(result: BacktestResult, metric: Metric) -> dict[str, Chart]:
    """Return the chart of horizons if there are several, and one for each of the worst series."""
    charts = {}
    if result.horizons["horizon"].n_unique() > 1:
        charts["horizons"] = _build_horizons_chart(result, metric)
    worst = pl.concat([result.worst_by_amount, result.worst_by_scale])
    worst = worst.unique("series", keep="first", maintain_order=True)
    names = abbreviate_names(worst["series"].to_list())
    for rank, (name, row) in enumerate(zip(names, worst.iter_rows(named=True), strict=True), 1):
        relative = result.relative_metric
        caption = (
            f"{name}: MAE {format_number(row['mae'])}, "
            f"{relative.label} {format_metric_value(relative, row[relative.name])}."
        )
        forecasts = result.worst_forecasts.filter(series=row["series"])
        charts[f"series_{rank}"] = _build_forecast_chart(caption, forecasts)
    return charts


def _build_horizons_chart(result: BacktestResult, metric: Metric) -> Chart:
    tables = result.horizons.sort("horizon", maintain_order=True).partition_by(
        "model", as_dict=True
    )
    specs = {
        str(name): {
            "mode": "lines+markers",
            "x": table["horizon"].to_list(),
            "y": table[metric.name].to_list(),
            "hovertext": [
                f"<b>{escape_label(format_metric_value(metric, value))}</b> "
                f"{escape_hover_text(str(name))}<br>{format_count(horizon, 'step')} ahead"
                for horizon, value in table.select("horizon", metric.name).iter_rows()
            ],
        }
        for (name,), table in tables.items()
    }
    first, *_, last = (
        f"{format_metric_value(metric, value)} at {format_count(horizon, 'step')}"
        for horizon, value in tables[result.model_name,].select("horizon", metric.name).iter_rows()
    )
    caption = (
        f"{format_metric_subject(metric)} "
        f"of {truncate_middle(result.model_name)} goes from {first} ahead "
        f"to {last}."
    )
    x_axis = build_horizon_axis(tables[result.model_name,].height)
    layout = build_layout(320, x_axis, build_metric_axis(metric), showlegend=len(specs) > 1)
    return Chart(caption, describe_direction(metric, "lower"), build_series_traces(specs), layout)


def _build_forecast_chart(caption: str, forecasts: pl.DataFrame) -> Chart:
    """Chart the actual value at each time, with the last and the first forecast made for it."""
    rows = forecasts.sort("time", "horizon")
    nearest = rows.unique("time", keep="first", maintain_order=True).tail(_MAX_DRAWN_TIMES)
    furthest = rows.unique("time", keep="last", maintain_order=True).tail(_MAX_DRAWN_TIMES)
    times = nearest["time"]
    x = times.to_list() if times.dtype.is_numeric() else convert_to_text(times).to_list()
    lines = {"actual": (nearest, "actual", "solid"), "forecast": (nearest, "predicted", "solid")}
    if not furthest.equals(nearest):
        lines["latest forecast"] = lines.pop("forecast")
        lines["earliest forecast"] = (furthest, "predicted", "dot")
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if len(x) > 12 else "lines+markers",
            "name": name,
            "x": x,
            "y": table[column].to_list(),
            "line": {"color": COLORS["ink" if column == "actual" else "error"], "dash": dash},
            "hovertemplate": "%{y}",
        }
        for name, (table, column, dash) in lines.items()
    ]
    note = f"The last {format_count(len(x), 'time step')} of the backtest."
    layout = build_layout(260, build_axis(), build_axis(), showlegend=True, hovermode="x unified")
    return Chart(caption, note, traces, layout)
