"""A table as a source of validated batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from offby.aggregation.accumulator import Accumulator
from offby.batch import ACTUAL, BASELINE_PREFIX, PREDICTED, ROW_INDEX, ROW_LOCATOR, WEIGHT, Batch
from offby.errors import RowError
from offby.execution.executors import Executor
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.labels import convert_to_text, join_labels
from offby.io.parsing.number_columns import RAW_TEXT_PREFIX
from offby.io.parsing.numbers import is_missing
from offby.io.table import Capabilities, Table
from offby.io.validation import compute_valid_mask, format_invalid_cell_error
from offby.results import Note
from offby.roles import ID_SEPARATOR, ColumnRoles


@dataclass
class ValidatedSource:
    """The valid rows of a table. An invalid row raises, or is counted if `drop_missing` is set."""

    table: Table
    roles: ColumnRoles
    executor: Executor[Any]
    drop_missing: bool
    dropped_count: int = 0  # set by each pass
    _dropped_keys: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def capabilities(self) -> Capabilities:
        """What the table supports."""
        return self.table.capabilities

    @property
    def parse_options(self) -> ParseOptions:
        """The options for parsing ambiguous numbers and dates."""
        return self.table.inference_options

    @property
    def paths(self) -> list[Path]:
        """The files that are read, which no output may replace."""
        return self.table.paths

    @property
    def notes(self) -> list[Note]:
        """What the reader has skipped or assumed in the passes so far."""
        return self.table.notes

    @property
    def other_columns(self) -> list[str]:
        """The columns that are neither scored nor the id. Parts of a composite id are included."""
        excluded = {*self.roles.numeric_columns, self.roles.id}
        return [name for name in self.table.columns if name not in excluded]

    @property
    def is_untyped(self) -> bool:
        """Whether the rows come from files that store even the actual values as text."""
        return bool(self.table.paths) and self.table.get_dtype(self.roles.actual) == pl.String

    def format_row_locator(self, row_locator: int) -> str:
        """Return the position of a row within the table."""
        return self.table.format_row_locator(row_locator)

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        """Add every valid row to the empty `accumulator`, in batches that also have `columns`."""
        columns = list(dict.fromkeys(columns))
        numeric_columns = list(dict.fromkeys(self.roles.numeric_columns))
        time_columns = self.roles.time_columns
        stored_columns = [
            stored_name
            for name in columns
            for stored_name in (self.roles.id_columns if name == self.roles.id else [name])
        ]
        read_columns = list(dict.fromkeys([*numeric_columns, *stored_columns, *time_columns]))
        validator = _ValidatingAccumulator(accumulator, self.roles, columns, self.drop_missing)
        with self.table.translate_row_errors():
            self.executor.run_pass(self.table, validator, read_columns, numeric_columns)
        self.dropped_count = (
            validator.dropped_count + self.table.unmatched_count + self.table.totals_count
        )
        if len(validator.dropped_keys):
            self._dropped_keys = validator.dropped_keys

    def collect_dropped_keys(self) -> pl.DataFrame:
        """Return cells of the `by` columns, which include those of every dropped row."""
        with self.table.translate_row_errors():
            unmatched = self.table.read_unmatched_cells(self.roles.by, self.roles.numeric_columns)
        return _unite_rows(self._dropped_keys, unmatched)


def _unite_rows(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed").unique()


@dataclass
class _ValidatingAccumulator:
    """Validates each frame, and passes its valid rows to `accumulator` as a `Batch`."""

    accumulator: Accumulator
    roles: ColumnRoles
    columns: Sequence[str]
    drop_missing: bool
    dropped_count: int = 0
    dropped_keys: pl.DataFrame = field(default_factory=pl.DataFrame)

    def create_empty(self) -> Self:
        return replace(
            self,
            accumulator=self.accumulator.create_empty(),
            dropped_count=0,
            dropped_keys=pl.DataFrame(),
        )

    def update(self, frame: pl.DataFrame) -> None:
        valid = self._validate_numbers(frame)
        for column in self.roles.time_columns:
            valid = self._validate_times(valid, column)
        self.dropped_count += frame.height - valid.height
        if valid.height < frame.height and (by := self.roles.by) and set(by) <= set(self.columns):
            is_dropped = ~frame[ROW_INDEX].is_in(valid[ROW_INDEX].implode())
            self.dropped_keys = _unite_rows(self.dropped_keys, frame[list(by)].filter(is_dropped))
        if valid.height:
            roles = self.roles
            names = {ACTUAL: roles.actual, PREDICTED: roles.predicted, WEIGHT: roles.weight}
            names |= {f"{BASELINE_PREFIX}{i}": name for i, name in enumerate(roles.baselines)}
            scored = [valid[name].alias(alias) for alias, name in names.items() if name]
            if len(roles.id_columns) > 1 and roles.id and roles.id in self.columns:
                ids = join_labels(valid[list(roles.id_columns)], ID_SEPARATOR)
                valid = valid.with_columns(ids.alias(roles.id))
            requested = valid[[*self.columns, ROW_INDEX, ROW_LOCATOR]]
            self.accumulator.update(Batch(requested.hstack(scored)))

    def merge(self, other: Self) -> None:
        self.accumulator.merge(other.accumulator)
        self.dropped_count += other.dropped_count
        if len(other.dropped_keys):
            self.dropped_keys = _unite_rows(self.dropped_keys, other.dropped_keys)

    def _validate_numbers(self, frame: pl.DataFrame) -> pl.DataFrame:
        def get_raw_text(name: str, index: int) -> str | None:
            raw_name = RAW_TEXT_PREFIX + name
            return frame[raw_name][index] if raw_name in frame else None

        is_valid = compute_valid_mask(
            {name: frame[name].to_numpy() for name in self.roles.numeric_columns},
            self.roles.weight,
            drop_missing=self.drop_missing,
            get_row_locator=lambda index: frame[ROW_LOCATOR][index],
            get_raw_text=get_raw_text,
        )
        return frame if is_valid is None else frame.filter(pl.Series(is_valid))

    def _validate_times(self, frame: pl.DataFrame, column: str) -> pl.DataFrame:
        times = frame[column]
        if times.dtype.is_float():
            is_invalid = ~times.is_finite().fill_null(value=False)
        elif times.dtype.is_temporal() or times.dtype.is_integer():
            is_invalid = times.is_null()
        else:
            is_invalid = is_missing(convert_to_text(times))
        if not is_invalid.any():
            return frame
        if not self.drop_missing:
            raise RowError(
                frame[ROW_LOCATOR][is_invalid.arg_true()[0]],
                format_invalid_cell_error(times.name, "has no time value"),
            )
        return frame.filter(~is_invalid)
