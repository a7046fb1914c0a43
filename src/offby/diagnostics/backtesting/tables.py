"""The scores of every model by horizon and by series, and the rows of the worst series."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from offby.array_types import IntegerArray
from offby.backtests.backtest import Backtest
from offby.batch import ACTUAL, CUTOFF_STEP, HORIZON, PREDICTED, SERIES, Batch
from offby.metrics.base import Metric
from offby.metrics.scores import compute_score_columns
from offby.metrics.summary import MetricSummary, summarize_groups

MAX_ROWS_PER_SERIES = 2000


@dataclass
class IndexedSummaryAccumulator:
    """The summary of each model for each value of the integer `column`, which is below `size`."""

    column: str
    size: int
    metrics: Sequence[Metric]
    baseline_count: int
    summaries: list[MetricSummary] = field(default_factory=list)

    def create_empty(self) -> Self:
        return replace(self, summaries=[])

    def update(self, batch: Batch) -> None:
        codes = batch.frame[self.column].to_numpy()
        baselines = map(batch.get_baseline_predictions, range(self.baseline_count))
        summaries = [
            summarize_groups(
                self.metrics, codes, self.size, batch.actual, predicted, batch.weight, batch.series
            )
            for predicted in (batch.predicted, *baselines)
        ]
        self.merge(replace(self, summaries=summaries))

    def merge(self, other: Self) -> None:
        if self.summaries and other.summaries:
            self.summaries = list(map(MetricSummary.merge, self.summaries, other.summaries))
        else:
            self.summaries = self.summaries or other.summaries

    def build_tables(self, keys: pl.Series, model_names: Sequence[str]) -> list[pl.DataFrame]:
        """Return a table for each model, with one row for each of `keys`."""
        return [
            pl.DataFrame(
                {keys.name: keys, "model": name, "n": summary.moments.row_count}
                | compute_score_columns(summary, self.metrics)
            )
            for name, summary in zip(model_names, self.summaries, strict=True)
        ]


@dataclass
class SeriesRowAccumulator:
    """The latest `MAX_ROWS_PER_SERIES` rows of each series in `indices`."""

    indices: IntegerArray
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)

    def create_empty(self) -> Self:
        return type(self)(self.indices)

    def update(self, batch: Batch) -> None:
        rows = batch.frame[[SERIES, CUTOFF_STEP, HORIZON, ACTUAL, PREDICTED]]
        self.merge(replace(self, rows=rows.filter(rows[SERIES].is_in(self.indices.tolist()))))

    def merge(self, other: Self) -> None:
        if len(other.rows):
            rows = pl.concat([self.rows, other.rows]) if len(self.rows) else other.rows
            rows = rows.sort(SERIES, CUTOFF_STEP, HORIZON)
            self.rows = rows.group_by(SERIES, maintain_order=True).tail(MAX_ROWS_PER_SERIES)

    def build_table(self, backtest: Backtest) -> pl.DataFrame:
        """Return the rows with their series' labels, and their times as datetimes or numbers."""
        rows = self.rows
        steps = (rows[CUTOFF_STEP] + rows[HORIZON] * backtest.stride).to_numpy()
        return pl.DataFrame(
            {
                "series": backtest.labels.gather(rows[SERIES]),
                "time": backtest.encoder.decode_steps(steps),
                "horizon": rows[HORIZON],
                "actual": rows[ACTUAL],
                "predicted": rows[PREDICTED],
            }
        )
