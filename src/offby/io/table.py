"""The base class of all tables: column names, rows in batches, and the location of each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from offby.batch import ROW_INDEX
from offby.errors import InputError, RowError
from offby.io.column_names import resolve_column_name
from offby.io.frame_spool import FrameSpool, Progress
from offby.io.options import ReadOptions
from offby.io.output import SpoolFile
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.decimal_separator import infer_decimal_separator
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.number_columns import parse_number_columns
from offby.io.parsing.numbers import DecimalSeparator
from offby.io.progress import report_progress
from offby.results import Note

_MIN_WIDE_COLUMNS = 8


@dataclass(frozen=True)
class Capabilities:
    """What a table supports.

    Attributes
    ----------
    has_row_order
        Whether the order of the rows is meaningful, so that adjacent rows may be correlated.
    is_distributed
        Whether the rows are on a cluster, and therefore cannot be iterated in this process.
    """

    has_row_order: bool = True
    is_distributed: bool = False


class FileVersion(NamedTuple):
    """The metadata of a file that changes when it is written or replaced."""

    path: Path
    status: tuple[int, ...]

    @classmethod
    def from_path(cls, path: Path) -> "FileVersion":
        """Return the current version, whose `status` is empty if the file does not exist."""
        try:
            stat = path.stat()
        except OSError:
            return cls(path, ())
        return cls(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


def add_row_counter(frame: pl.DataFrame, name: str, start: int) -> pl.DataFrame:
    """Return `frame` with an Int64 column `name` that counts its rows from `start`."""
    return frame.hstack([pl.int_range(start, start + frame.height, eager=True).alias(name)])


class Table(ABC):
    """A table that can be read any number of times.

    Each row has a *row locator*, an integer whose meaning depends on the table (a line number, for
    example), and which `format_row_locator` converts to text.
    """

    capabilities = Capabilities()
    period_is_decimal = True  # whether 1.200 means 1.2 in the absence of other evidence
    unmatched_count = 0  # rows that a join dropped
    is_single_pass = False  # whether the caller reads it only once, so that nothing is spooled
    is_text = False  # whether each pass has to parse text
    fraction_read: float | None = None  # progress of the current pass, if known
    spool_file: SpoolFile | None = None  # a temporary copy, which must live as long as the table

    def __init__(self, title: str, columns: list[str], options: ReadOptions) -> None:
        self.title, self.columns, self.options = title, columns, options
        self.paths: list[Path] = []
        self.stored_names: dict[str, object] = {}  # by column, before names were made unique
        self._notes: list[Note] = []
        self._frame_spool: FrameSpool | None = None

    @abstractmethod
    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield `columns` and `ROW_LOCATOR`, with `numeric_columns` parsed as Float64."""

    @abstractmethod
    def format_row_locator(self, row_locator: int) -> str:
        """Return the position of a row within the table, such as "line 12"."""

    @property
    def notes(self) -> list[Note]:
        """What the reader has skipped or assumed in the passes so far."""
        return self._notes

    @property
    def totals_count(self) -> int:
        """The number of rows that were excluded as totals of other rows."""
        return 0

    def add_note(self, note: Note) -> None:
        """Record something that was skipped or assumed."""
        self._notes.append(note)

    def keep_empty_rows(self) -> None:  # noqa: B027
        """Yield rows that have only blank cells, which text files and worksheets otherwise skip."""

    def check_total_labels(self) -> None:  # noqa: B027
        """Detect totals by their labels alone, because no pass will have numeric columns."""

    @property
    def parse_options(self) -> ParseOptions:
        """The options for parsing ambiguous numbers and dates."""
        options = self.options
        return ParseOptions(options.get("decimal"), options.get("dates"), self.period_is_decimal)

    @property
    def inference_options(self) -> ParseOptions:
        """`parse_options`, with which an inconclusive sample falls back to the whole column."""
        read_column = None if self.capabilities.is_distributed else self.iter_column
        return replace(
            self.parse_options, read_column=read_column, get_column_options=self.get_column_options
        )

    def get_column_options(self, column: str) -> ParseOptions:
        """Return the options for `column`, which differ by column if it combines several files."""
        return self.parse_options

    def read_head(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return `columns` of the first rows, as stored."""
        for frame in self.iter_frames(columns):
            if frame.height:
                return frame[list(columns)]
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.Float64))

    def iter_column(self, column: str) -> Iterator[pl.Series]:
        """Yield the cells of `column` in batches, or nothing if it is not in the table."""
        if column in self.columns:
            yield from (frame[column] for frame in self.iter_frames([column]))

    def get_dtype(self, column: str) -> pl.DataType:
        """Return the dtype in which a file yields `column` when it is not parsed as numeric."""
        return pl.String()

    def read_unmatched_cells(
        self, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Return rows of `columns`, which include those of the rows that a join dropped."""
        return pl.DataFrame()

    def format_location(self, row_locator: int) -> str:
        """Return the file, if there is one, and the position of a row."""
        position = self.format_row_locator(row_locator)
        return f"{self.title}, {position}" if self.paths else position

    def resolve_column(self, name: str) -> str:
        """Return the column that matches `name`. Raise if there is none or more than one."""
        return resolve_column_name(name, self.columns, self.title)

    def iter_indexed_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the non-empty frames of `iter_frames` with `ROW_INDEX`, and report progress."""
        row_count = 0
        for frame, fraction_read in self._iter_pass(columns, numeric_columns):
            if frame.height:
                yield add_row_counter(frame, ROW_INDEX, row_count)
                row_count += frame.height
                report_progress(row_count, fraction_read)

    def _iter_pass(
        self, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> Iterator[Progress]:
        """Spool the first pass over text, and replay it for later passes over the same columns."""
        if self._frame_spool and self._frame_spool.can_replay(columns, numeric_columns):
            return self._frame_spool.replay_frames(columns)
        frames = ((f, self.fraction_read) for f in self.iter_frames(columns, numeric_columns))
        if self._frame_spool or self.is_single_pass or not (self.is_text and numeric_columns):
            return frames
        self._frame_spool = FrameSpool(columns, numeric_columns)
        # Writing all columns of a wide table costs more than parsing a few of them again.
        is_wide = len(columns) >= max(len(self.columns), _MIN_WIDE_COLUMNS)
        return frames if is_wide else self._frame_spool.record_frames(frames)

    @contextmanager
    def translate_row_errors(self) -> Iterator[None]:
        """Convert a `RowError` to an `InputError` that starts with the location of the row."""
        try:
            yield
        except RowError as error:
            location = self.format_location(error.row_locator)
            raise InputError(f"{location}: {error.message}") from None


class StoredTable(Table):
    """A table that stores cells, as opposed to combining other tables. Numbers may be text."""

    file_version: FileVersion | None = None  # when the file was opened

    def __init__(self, title: str, columns: list[str], options: ReadOptions) -> None:
        super().__init__(title, columns, options)
        self._decimal_separators: dict[str, DecimalSeparator] = {}

    @abstractmethod
    def iter_raw_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield `columns` as stored and `ROW_LOCATOR`. `numeric_columns` may already be parsed."""

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield `columns` and `ROW_LOCATOR`, with `numeric_columns` parsed as Float64."""
        return self.parse_frames(self.iter_raw_frames(columns, numeric_columns), numeric_columns)

    def parse_frames(
        self, raw_frames: Iterable[pl.DataFrame], numeric_columns: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        """Parse the numbers of one pass. Raise if the file has changed since it was opened."""
        self._require_unchanged()
        for frame in raw_frames:
            self._require_unchanged()
            yield parse_number_columns(frame, numeric_columns, self.resolve_decimal_separator)
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if (version := self.file_version) and FileVersion.from_path(version.path) != version:
            raise InputError(
                f"{self.title} changed while it was being read. Run again once it is complete."
            )

    def resolve_decimal_separator(self, column: str) -> DecimalSeparator:
        """Return the decimal separator of `column`, reading as many rows as inference needs."""
        if column not in self._decimal_separators:
            separator = self.options.get("decimal") or self._infer_decimal_separator(column)
            self._decimal_separators[column] = separator
        return self._decimal_separators[column]

    def _infer_decimal_separator(self, column: str) -> DecimalSeparator:
        batches = (frame[column] for frame in self.iter_raw_frames([column], [column]))
        inference = infer_decimal_separator(
            (convert_to_text(cells) for cells in batches if not cells.dtype.is_numeric()),
            period_is_decimal=self.period_is_decimal,
        )
        # If the column itself is inconclusive, the other columns of the table decide.
        separator = inference.separator or self.parse_options.decimal
        if separator is None and inference.ambiguity:
            raise InputError(f"{self.title}: {inference.ambiguity}")
        return separator or "."
