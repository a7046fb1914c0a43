"""A leaderboard of several models on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from offby.api.rendering import RenderedResult
from offby.backtests.opening import open_backtest
from offby.diagnostics.comparing.leaderboard import LeaderboardResult, build_leaderboard
from offby.diagnostics.comparing.ranking import RankedModel
from offby.diagnostics.first_pass import run_first_pass
from offby.diagnostics.metric_selection import select_metrics
from offby.errors import InputError, format_option
from offby.execution.backtest_columns import BacktestArguments
from offby.execution.opening import open_source
from offby.io.options import ReadOptions
from offby.metrics.registry import MetricSpecs
from offby.reporting.document import Block
from offby.reporting.outlines.leaderboard import outline_leaderboard
from offby.reporting.serialization.reports import serialize_leaderboard
from offby.reporting.tables import build_ranking_table, require_backtest


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(RenderedResult):
    """The result of `compare_models`. It prints as text, and displays as a table in a notebook."""

    result: LeaderboardResult
    input_paths: tuple[Path, ...] = ()  # protected from being overwritten by an output

    @property
    def primary_metric(self) -> str:
        """The name of the metric that ranks the models."""
        return self.result.selection.primary.name

    @property
    def ranking(self) -> tuple[RankedModel, ...]:
        """The name, rank, scores, metrics and intervals of each model, best first."""
        return self.result.ranking.sort_models()

    @property
    def best(self) -> str:
        """The name of the first model in `ranking`."""
        return self.result.ranking.best.name

    def to_dict(self) -> dict[str, Any]:
        """Return the leaderboard as strict JSON values, with its groups and periods."""
        return serialize_leaderboard(self.result)

    def horizons_table(self) -> pl.DataFrame:
        """Return the scores of every model at each horizon of a backtest."""
        return require_backtest(self.result.backtest).horizons.clone()

    def series_table(self) -> pl.DataFrame:
        """Return the scores of every model in each series of a backtest."""
        return require_backtest(self.result.backtest).series.clone()

    def ranking_table(self) -> pl.DataFrame:
        """Return one row for each model in `ranking`."""
        return build_ranking_table(self.result)

    def _build_outline(self) -> list[Block]:
        return outline_leaderboard(self.result)

    def _get_page_subject(self) -> LeaderboardResult:
        return self.result

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.input_paths


def compare_models(
    actual: Any = None,
    predicted: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    data: Any = None,
    metrics: MetricSpecs = (),
    by: Any = None,
    group: Any = None,
    time: Any = None,
    series: Any = None,
    cutoff: Any = None,
    season: int | None = None,
    history: Any = None,
    id: Any = None,
    seed: int = 0,
    sample_weight: Any = None,
    missing: str = "raise",
    **options: Unpack[ReadOptions],
) -> Leaderboard:
    """Rank models, find those that are tied with the best, and the best in each group and period.

    Parameters
    ----------
    predicted
        Two or more models: a mapping from name to column, or a list of columns. A column is an
        array, or a name in `data`. In a backtest, the default is every numeric column without
        another role.
    series, cutoff, season, history
        As in `evaluate`.
    actual, data, metrics, by, group, time, id, seed, sample_weight, missing, **options
        As in `evaluate`. With ``missing="drop"``, a row that one model lacks is dropped for all.

    Returns
    -------
    Leaderboard

    Raises
    ------
    InputError
        If the input is invalid, or has fewer than two distinct models.

    Examples
    --------
    >>> board = compare_models([1, 2, 3], {"a": [2, 3, 4], "b": [1, 2, 4]})
    >>> [(model.rank, model.name) for model in board.ranking]
    [(1, 'b'), (2, 'a')]
    """
    selection = select_metrics(metrics)
    models = {} if predicted is None else _name_models(predicted)
    first, *others = models or [""]
    source = open_source(
        actual, models.get(first), data=data, missing=missing, options=options,
        weight=sample_weight, against={name: models[name] for name in others}, id=id, by=by,
        group=group, time=time,
        backtest=BacktestArguments(series, cutoff, season, history), selects_all_models=True,
    )  # fmt: skip
    models = models or _name_models([source.roles.predicted, *source.roles.baselines])
    if len({source.roles.predicted, *source.roles.baselines}) < len(models):
        raise InputError(f"{format_option('predicted')} names one column twice. Name each once.")
    if source.roles.is_backtest:
        source = open_backtest(source, history, season, selection.requested)
    with source.table.translate_row_errors():
        first_pass = run_first_pass(source, source, source.roles, (), seed, selection)
        return Leaderboard(build_leaderboard(first_pass, list(models)), tuple(source.paths))


def _name_models(predicted: object) -> dict[str, Any]:
    """Return the columns by name. An array in a list is named by its position."""
    pairs: list[tuple[object, Any]] = []
    if isinstance(predicted, Mapping):
        pairs = list(predicted.items())
    elif isinstance(predicted, list | tuple):
        pairs = [
            (column if isinstance(column, str) else f"model {number}", column)
            for number, column in enumerate(predicted, start=1)
        ]
    models = {str(name): column for name, column in pairs}
    if len(models) < max(2, len(pairs)):
        raise InputError(
            f"A comparison needs two or more models with distinct names. Give each in "
            f"{format_option('predicted')}, or use evaluate for a single model."
        )
    return models
