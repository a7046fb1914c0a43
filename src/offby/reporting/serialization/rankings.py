"""The JSON records of ranked models, overall and in each group or period."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.comparing.ranking import RankedModel, Ranking

_RESERVED_KEYS = ("best", "models", "metrics", "intervals", "is_clear")


def _serialize_model(model: RankedModel) -> dict[str, Any]:
    """Return one model's results on one set of rows."""
    return {
        "name": model.name,
        "rank": model.rank,
        "scores": model.scores.to_dict(),
        "metrics": model.metrics,
        "intervals": model.intervals,
    }


def serialize_breakdown(
    breakdown: Breakdown, rows: pl.DataFrame | Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Add the first model's metrics and intervals to `rows`, and with several models all ranks."""
    if isinstance(rows, pl.DataFrame):
        rows = _rename_reserved_keys(rows).to_dicts()
    records = []
    for index, row in enumerate(rows):
        ranking = breakdown.rank_models(index)
        first, *others = map(_serialize_model, ranking.models)
        record = row | {"metrics": first["metrics"], "intervals": first["intervals"]}
        if others:
            models = sorted([first, *others], key=lambda model: model["rank"])
            record |= {"best": ranking.best.name, "is_clear": ranking.is_clear, "models": models}
        records.append(record)
    return records


def _rename_reserved_keys(keys: pl.DataFrame) -> pl.DataFrame:
    """Rename the columns whose names are also JSON keys of a group."""
    return keys.rename({name: f"{name} (group)" for name in _RESERVED_KEYS}, strict=False)


def serialize_ranking(ranking: Ranking) -> list[dict[str, Any]]:
    """Return the models of a leaderboard, best first."""
    records = []
    for model in ranking.sort_models():
        gap, *interval = model.gap
        extra = {"tied_with_best": model.tied_with_best, "gap": gap, "gap_interval": interval}
        records.append(_serialize_model(model) | extra)
    return records


def serialize_winners(breakdown: Breakdown | None) -> list[dict[str, Any]]:
    """Return the keys, best model and ranking of each group or period of a leaderboard."""
    if breakdown is None:
        return []
    keys = _rename_reserved_keys(breakdown.keys).rename({"n": "n (group)"}, strict=False)
    rankings = map(breakdown.rank_models, range(len(breakdown)))
    return [
        {
            **row,
            "n": ranking.best.scores.n,
            "best": ranking.best.name,
            "is_clear": ranking.is_clear,
            "models": serialize_ranking(ranking),
        }
        for row, ranking in zip(keys.to_dicts(), rankings, strict=True)
    ]
