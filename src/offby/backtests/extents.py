"""The first pass over a backtest or its history: which series and times it has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from offby.array_types import FloatArray, IntegerArray
from offby.batch import ROW_LOCATOR, Batch
from offby.errors import InputError, RowError, format_option
from offby.execution.validated_source import ValidatedSource
from offby.formatting import quote_text
from offby.io.parsing.labels import convert_to_text, parse_labels
from offby.io.parsing.views import ColumnView
from offby.statistics.clustering import Timeline

MISSING_LABEL = "(missing)"
# Runs are combined only when there are this many, since each combination visits every series.
_MAX_PENDING_RUNS = 1 << 18


@dataclass(frozen=True)
class KeyColumns:
    """The columns that identify a row: its series, its time and its cutoff."""

    series: str | None
    time: Timeline
    cutoff: Timeline | None
    names: tuple[str, ...]

    @classmethod
    def from_source(cls, source: ValidatedSource) -> Self:
        """Infer one format for the time and the cutoff column."""
        roles = source.roles
        names = roles.time_columns
        cells = source.table.read_head(names).get_columns()
        if all(column.dtype == pl.String for column in cells):
            cells = [pl.concat(cells).alias(name) for name in names]
        time, *cutoff = (Timeline.from_column(column, source.parse_options) for column in cells)
        keys = cls(
            roles.series, time, next(iter(cutoff), None), (*names, *filter(None, [roles.series]))
        )
        if cutoff:
            keys.require_same_kind(cutoff[0], f"column {quote_text(roles.cutoff)}")
        return keys

    @property
    def has_dates(self) -> bool:
        """Whether the times are dates, as opposed to numbers."""
        return _holds_dates(self.time)

    def require_same_kind(self, other: Timeline, description: str) -> None:
        """Raise unless the times and `other` are both dates or both numbers."""
        if _holds_dates(other) != self.has_dates:
            kinds = ("dates", "numbers") if self.has_dates else ("numbers", "dates")
            raise InputError(
                f"Column {quote_text(self.names[0])} holds {kinds[0]}, but {description} holds "
                f"{kinds[1]}. Write both in the same way."
            )

    def find_series_runs(self, batch: Batch) -> tuple[pl.Series, IntegerArray]:
        """Return the cell and the length of each run of rows of one series. Runs are often long."""
        if self.series is None:
            return pl.Series([""]), np.array([len(batch)])
        lengths, cells = batch.frame[self.series].rle().struct.unnest()
        return cells, lengths.to_numpy().astype(np.intp)

    def format_time(self, time: float) -> str:
        """Format a parsed time or cutoff."""
        assert self.time.parser
        return ColumnView(self.time.parser).format_value(time)


def parse_series_labels(cells: pl.Series) -> pl.Series:
    """Convert cells to labels that match across tables, whatever their types."""
    return parse_labels(cells).fill_null(MISSING_LABEL)


def _holds_dates(timeline: Timeline) -> bool:
    return timeline.parser is not None and timeline.parser.kind == "date"


class ExtentAccumulator:
    """The distinct times and cutoffs, and the time range and first cutoff of each series."""

    def __init__(self, keys: KeyColumns) -> None:
        self.keys = keys
        self.times: FloatArray = np.empty(0)
        self.cutoffs: FloatArray = np.empty(0)
        self.max_lead_time = 0.0
        self.row_count = 0
        self._parts: list[pl.DataFrame] = []

    def create_empty(self) -> Self:
        return type(self)(self.keys)

    def update(self, batch: Batch) -> None:
        times = cutoffs = self.keys.time.compute_times(batch)
        if self.keys.cutoff:
            cutoffs = self.keys.cutoff.compute_times(batch)
            lead_times = times - cutoffs
            if lead_times.min() <= 0:
                index = int((lead_times <= 0).argmax())
                raise self._create_order_error(batch, index, times[index], cutoffs[index])
            self.max_lead_time = max(self.max_lead_time, lead_times.max())
            self.cutoffs = np.union1d(self.cutoffs, pl.Series(cutoffs).unique())
        self.times = np.union1d(self.times, pl.Series(times).unique())
        self.row_count += len(batch)
        cells, lengths = self.keys.find_series_runs(batch)
        starts = lengths.cumsum() - lengths
        runs = {
            "label": convert_to_text(cells),
            "first": np.minimum.reduceat(times, starts),
            "last": np.maximum.reduceat(times, starts),
            "cutoff": np.minimum.reduceat(cutoffs, starts),
        }
        self._add_parts([pl.DataFrame(runs)])

    def merge(self, other: Self) -> None:
        self.times = np.union1d(self.times, other.times)
        self.cutoffs = np.union1d(self.cutoffs, other.cutoffs)
        self.max_lead_time = max(self.max_lead_time, other.max_lead_time)
        self.row_count += other.row_count
        self._add_parts(other._parts)

    @cached_property
    def series(self) -> pl.DataFrame:
        """After the pass, one row per series, with the columns label, first, last and cutoff."""
        extents = _reduce_extents(pl.concat(self._parts))
        labels = parse_series_labels(extents["label"])
        is_normalized = labels.equals(extents["label"])
        return extents if is_normalized else _reduce_extents(extents.with_columns(labels))

    def _add_parts(self, parts: list[pl.DataFrame]) -> None:
        self._parts += parts
        if sum(map(len, self._parts[1:])) > _MAX_PENDING_RUNS:
            self._parts = [_reduce_extents(pl.concat(self._parts))]

    def _create_order_error(self, batch: Batch, index: int, time: float, cutoff: float) -> RowError:
        return RowError(
            batch.frame[ROW_LOCATOR][index],
            f"the time {self.keys.format_time(time)} is not after its cutoff "
            f"{self.keys.format_time(cutoff)}, so the row is not a forecast.\n"
            "The cutoff is the last time that the model saw. Remove fitted rows, or correct "
            f"{format_option('time')} and {format_option('cutoff')}.",
        )


def _reduce_extents(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("label").agg(pl.min("first"), pl.max("last"), pl.min("cutoff"))
