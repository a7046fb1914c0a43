"""The tables of a backtest: horizons and the worst series."""

from collections.abc import Iterator, Sequence

import polars as pl

from offby.diagnostics.backtesting.results import BacktestResult
from offby.formatting import truncate_text
from offby.metrics.base import Metric
from offby.reporting.abbreviation import abbreviate_names
from offby.reporting.document import Block, BulletList, Details, Heading, TextTable
from offby.reporting.metric_text import format_metric_value
from offby.reporting.outlines.breakdowns import MAX_GROUP_COUNT, MAX_NAME_WIDTH
from offby.reporting.sentences.backtests import iter_worst_series

MAX_HORIZON_COLUMNS = 8


def outline_backtest(
    result: BacktestResult, metric: Metric, models: Sequence[str]
) -> Iterator[Block]:
    """Yield `metric` of `models` by horizon, the worst series, and as a detail all series."""
    horizons = result.horizons["horizon"].unique().sort()
    if len(horizons) > 1:
        # Evenly spaced, including the first and the last.
        count = min(len(horizons), MAX_HORIZON_COLUMNS)
        shown = [horizons[index * (len(horizons) - 1) // (count - 1)] for index in range(count)]
        rows = [
            [truncate_text(name), *_format_values(result.horizons, "horizon", shown, name, metric)]
            for name in models
        ]
        yield Heading(f"{metric.label} by horizon")
        yield TextTable(["", *map(str, shown)], rows, "<" + ">" * count)
    if result.series_count > 1:
        yield Heading("Worst series" + (f" of {result.model_name}" if len(models) > 1 else ""))
        yield BulletList(list(iter_worst_series(result)))
        yield Details(list(_outline_series(result, models)))


def _outline_series(result: BacktestResult, models: Sequence[str]) -> Iterator[Block]:
    metric = result.relative_metric
    own = result.series.filter(model=result.model_name)
    worst = own.sort(
        own[metric.name].fill_nan(None), descending=True, nulls_last=True, maintain_order=True
    )
    labels = worst["series"].head(MAX_GROUP_COUNT).to_list()
    columns = [_format_values(result.series, "series", labels, name, metric) for name in models]
    remark = f": the worst {len(labels)} of {len(own):,}" if len(labels) < len(own) else ""
    yield Heading(f"{metric.label} by series{remark}")
    yield TextTable(
        ["", *(truncate_text(name, MAX_NAME_WIDTH) for name in models)],
        list(zip(abbreviate_names(labels), *columns, strict=True)),
        "<" + ">" * len(models),
    )


def _format_values(
    table: pl.DataFrame, key_column: str, keys: Sequence[object], model: str, metric: Metric
) -> list[str]:
    rows = table.filter(pl.col(key_column).is_in(keys), model=model)
    values = dict(rows.select(key_column, metric.name).iter_rows())
    return [format_metric_value(metric, values[key]) for key in keys]
