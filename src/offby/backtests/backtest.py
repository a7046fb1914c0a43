"""A backtest: its series, horizons and scales, and the naive forecasts that it allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import final

import numpy as np
import polars as pl

from offby.aggregation.accumulator import Accumulator, TransformedAccumulator
from offby.array_types import FloatArray
from offby.backtests.observations import Observations, RowEncoder
from offby.backtests.scales import SeriesScales
from offby.batch import BASELINE_PREFIX, CUTOFF_STEP, HORIZON, PREDICTED, SERIES, Batch
from offby.execution.validated_source import ValidatedSource
from offby.metrics.base import Metric
from offby.results import Note
from offby.statistics.overlap import Windows


@final
@dataclass(frozen=True)
class Backtest:
    """What is known about the series of a table.

    Attributes
    ----------
    windows
        The steps that each cutoff forecasts.
    season
        The seasonal period in steps, or 1.
    stride
        Grid steps per step of one series: more than 1 if series are out of phase, as weekly
        series on different weekdays are.
    observations
        The values in the table, followed by those in the history if there is one.
    """

    encoder: RowEncoder
    windows: Windows
    season: int
    stride: int
    observations: Sequence[Observations]
    scales: SeriesScales

    @property
    def labels(self) -> pl.Series:
        """The label of each series."""
        return self.encoder.labels.categories

    @property
    def max_horizon(self) -> int:
        """An upper bound on the horizons."""
        return int((self.windows.ends - self.windows.starts).max()) // self.stride

    @property
    def has_history(self) -> bool:
        """Whether values before the first cutoff are known."""
        return len(self.observations) > 1

    @property
    def naive_periods(self) -> dict[str, int]:
        """The period of each naive forecast, by name."""
        return {"naive": 1} | ({"seasonal_naive": self.season} if self.season > 1 else {})

    def bind_metrics(self, metrics: Sequence[Metric]) -> tuple[Metric, ...]:
        """Return `metrics`, with this backtest's scales in those that need scales."""
        bound: dict[Metric, Metric] = {metric: metric for metric in self.scales.metrics}
        return tuple(bound.get(metric, metric) for metric in metrics)

    def select_naive_rows(self, period: int, model_index: int, batch: Batch) -> Batch:
        """Return the rows that have a naive forecast, with that forecast as their only baseline.

        It is the last value at or before the cutoff that lies whole periods before the time. The
        model at `model_index` becomes the evaluated one.
        """
        if model_index:
            batch = batch.add_column(PREDICTED, batch.get_baseline_predictions(model_index - 1))
        assert batch.series is not None
        horizons, cutoff_steps = (
            batch.frame[HORIZON].to_numpy(),
            batch.frame[CUTOFF_STEP].to_numpy(),
        )
        steps = cutoff_steps - (-horizons % period) * self.stride if period > 1 else cutoff_steps
        forecasts: FloatArray = np.full(len(batch), np.nan)
        for observations in self.observations:
            unknown = np.flatnonzero(np.isnan(forecasts))
            forecasts[unknown] = observations.get_values(batch.series[unknown], steps[unknown])
        return batch.add_column(f"{BASELINE_PREFIX}0", forecasts).filter_rows(~np.isnan(forecasts))


@dataclass(frozen=True)
class _KeyColumnAdder:
    """Adds `SERIES`, `HORIZON` and `CUTOFF_STEP`. Without cutoffs, the horizon is one step."""

    encoder: RowEncoder
    stride: int

    def __call__(self, batch: Batch) -> Batch:
        rows = self.encoder.encode_rows(batch)
        if (cutoff_steps := self.encoder.get_cutoff_steps(rows)) is None:
            cutoff_steps = rows.steps - self.stride
        horizons = (rows.steps - cutoff_steps) // self.stride
        columns = {SERIES: rows.series, HORIZON: horizons, CUTOFF_STEP: cutoff_steps}
        return Batch(batch.frame.hstack(pl.DataFrame(columns)))


@dataclass(kw_only=True)
class BacktestSource(ValidatedSource):
    """A source whose batches also have `SERIES`, `HORIZON` and `CUTOFF_STEP`."""

    backtest: Backtest
    history: ValidatedSource | None

    @property
    def paths(self) -> list[Path]:
        return [*self.table.paths, *(self.history.paths if self.history else ())]

    @property
    def notes(self) -> list[Note]:
        notes, (_, short_count, constant_count) = list(self.table.notes), self.backtest.scales
        if short_count or constant_count:
            counts = {"short_count": short_count, "constant_count": constant_count}
            notes.append(
                Note("undefined_scales", counts | {"series_count": len(self.backtest.labels)})
            )
        if self.history and self.history.dropped_count:
            notes.append(Note("history_gaps", {"row_count": self.history.dropped_count}))
        return notes

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        encoder = self.backtest.encoder
        add_keys = _KeyColumnAdder(encoder, self.backtest.stride)
        super().accumulate(
            TransformedAccumulator(add_keys, accumulator), [*columns, *encoder.keys.names]
        )
