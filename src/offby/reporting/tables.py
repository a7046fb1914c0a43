"""Parts of an evaluation as data frames."""

from typing import Any

import polars as pl

from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.results import Evaluation
from offby.errors import InputError
from offby.metrics.registry import BIAS, R2

_WORST_SCHEMA = {"id": pl.String} | dict.fromkeys(
    ("actual", "predicted", "error", "share_absolute", "share_squared"), pl.Float64
)
_LEADS_SCHEMA: dict[str, pl.DataType | type[pl.DataType]] = {
    "kind": pl.String, "columns": pl.List(pl.String), "where": pl.String, "rows": pl.Int64,
    "effect": pl.Float64, "low": pl.Float64, "high": pl.Float64, "gain": pl.Float64,
    "text": pl.String, "mean_error": pl.Float64, "ratio": pl.Float64, "confirmed": pl.Boolean,
}  # fmt: skip


def build_worst_table(evaluation: Evaluation) -> pl.DataFrame:
    """Return the worst rows, followed by their other columns in their own types."""
    rows = [
        (row.id, row.actual, row.predicted, row.error, row.share_absolute, row.share_squared)
        for row in evaluation.worst
    ]
    table = pl.DataFrame(rows, _WORST_SCHEMA, orient="row")
    if not rows:
        return table
    get_typed_cells = evaluation.worst_cells.get_typed_cells
    # A row with an empty id is labeled with its location, which only text can hold.
    if (id_column := evaluation.roles.id) and not (ids := get_typed_cells(id_column)).has_nulls():
        table = table.with_columns(id=ids)
    cells = pl.DataFrame(list(map(get_typed_cells, evaluation.worst[0].columns)))
    return table.hstack(
        cells.rename({name: f"{name} (table)" for name in table.columns}, strict=False)
    )


def build_leads_table(evaluation: Evaluation) -> pl.DataFrame:
    """Return one row per lead."""
    rows = [
        (
            lead.kind,
            list(lead.columns),
            lead.where,
            lead.rows,
            lead.effect,
            *lead.interval,
            lead.gain,
            lead.text,
            lead.mean_error,
            lead.ratio,
            lead.confirmed,
        )
        for lead in evaluation.leads
    ]
    return pl.DataFrame(rows, _LEADS_SCHEMA, orient="row")


def build_groups_table(breakdown: Breakdown, table: pl.DataFrame) -> pl.DataFrame:
    """Add to `table` the intervals, each baseline model's metrics, and the best model."""
    selection, records = breakdown.selection, []
    for ranking in map(breakdown.rank_models, range(len(breakdown))):
        model, *baselines = ranking.models
        record: dict[str, Any] = {}
        for metric in selection.compared:
            low, high = model.intervals[metric.name]
            record |= {f"{metric.name}_low": low, f"{metric.name}_high": high}
            record |= {f"{metric.name}_{b.name}": b.scores.get_value(metric) for b in baselines}
        records.append(record | ({"best": ranking.best.name} if baselines else {}))
    added = pl.DataFrame(records)
    return table.rename({name: f"{name} (group)" for name in added.columns}, strict=False).hstack(
        added
    )


def build_ranking_table(result: LeaderboardResult) -> pl.DataFrame:
    """Return one row per model, best first, with its scores and its gap to the best."""
    metrics = dict.fromkeys((*result.selection.compared, R2, BIAS))
    return pl.DataFrame(
        {"name": model.name, "rank": model.rank, "tied_with_best": model.tied_with_best}
        | {metric.name: model.scores.get_value(metric) for metric in metrics}
        | dict(zip(("gap", "gap_low", "gap_high"), model.gap, strict=True))
        for model in result.ranking.sort_models()
    )


def require_backtest(result: BacktestResult | None) -> BacktestResult:
    """Return `result`, or raise `InputError` if the rows were not a backtest."""
    if result is None:
        raise InputError("These rows are not a backtest. Pass series=, time= and cutoff=.")
    return result
