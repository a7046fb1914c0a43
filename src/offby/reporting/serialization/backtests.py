"""The JSON records of a backtest."""

from typing import Any

import polars as pl

from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.comparing.ranking import orient_losses
from offby.diagnostics.metric_selection import MetricSelection
from offby.metrics.scores import SCORE_METRICS

_SCORE_KEYS = ("n", *(metric.name for metric in SCORE_METRICS))


def serialize_backtest(result: BacktestResult | None, selection: MetricSelection) -> dict[str, Any]:
    """Return the keys that a backtest adds to a report or a leaderboard."""
    if result is None:
        return {}
    return {
        "backtest": {
            "series_count": result.series_count,
            "cutoff_count": result.cutoff_count,
            "season": result.season,
            "undefined_series": {
                "too_short": result.short_count,
                "constant": result.constant_count,
            },
            "worst_by_amount": result.worst_by_amount["series"].to_list(),
            "worst_by_scale": result.worst_by_scale["series"].to_list(),
            "wins": {
                name: {"won": won, "lost": lost, "total": total}
                for name, (won, lost, total) in result.wins.items()
            },
        },
        "horizons": _serialize_table(result.horizons, result.model_name, selection),
        "series": _serialize_table(result.series, result.model_name, selection),
    }


def _serialize_table(
    table: pl.DataFrame, model_name: str, selection: MetricSelection
) -> list[dict[str, Any]]:
    """Return a record for each key, shaped like that of a group: one model's scores, then all."""
    key = table.columns[0]
    tables = table.partition_by("model")
    values = [each[selection.primary.name].to_numpy() for each in tables]
    orders = orient_losses(selection.primary, values).argsort(axis=0, kind="stable").T
    records = []
    for order, *rows in zip(orders, *(each.iter_rows(named=True) for each in tables), strict=True):
        models = [
            {
                "name": row["model"],
                "scores": {name: row[name] for name in _SCORE_KEYS},
                "metrics": {metric.name: row[metric.name] for metric in selection.listed},
            }
            for row in rows
        ]
        own = next(model for model in models if model["name"] == model_name)
        record = {key: rows[0][key], **own["scores"], **own["metrics"], "metrics": own["metrics"]}
        if len(models) > 1:
            record |= {"best": models[order[0]]["name"], "models": [models[i] for i in order]}
        records.append(record)
    return records
