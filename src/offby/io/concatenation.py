"""Several files concatenated into one table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import RowError
from offby.io.column_names import make_unique_names, normalize_name
from offby.io.harmonization import FileColumn, Harmonization, harmonize_column, read_file_columns
from offby.io.options import ReadOptions
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.number_columns import RAW_TEXT_PREFIX, parse_number_columns
from offby.io.table import Table
from offby.results import Note

Schema = Mapping[str, pl.DataType]
_LOCATOR_BITS = 40  # a row locator holds the index of its file above these bits


@dataclass(frozen=True)
class Partition:
    """One file, and the `values` of the Hive partition columns that its directories encode."""

    table: Table
    values: Mapping[str, str | None]

    def get_value(self, column: str) -> str | None:
        """Return the value of a partition column, or None if `column` is not one."""
        key = normalize_name(column)
        return next((v for name, v in self.values.items() if normalize_name(name) == key), None)

    def match_columns(self, columns: Sequence[str]) -> dict[str, str]:
        """Map each of `columns` that the file has to its name in the file."""
        exact_names = set(self.table.columns)
        names_by_key = {normalize_name(name): name for name in reversed(self.table.columns)}
        matches = {
            name: name if name in exact_names else names_by_key.get(normalize_name(name))
            for name in columns
        }
        return {name: file_name for name, file_name in matches.items() if file_name}

    def iter_frames(
        self, schema: Schema, numeric_columns: Sequence[str], formats: Mapping[str, Harmonization]
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of the file in `schema`. A column that the file lacks is null."""
        file_names = self.match_columns(list(schema))
        numeric_names = {name: file_names[name] for name in numeric_columns if name in file_names}
        for frame in self.table.iter_frames(
            list(dict.fromkeys(file_names.values())), list(dict.fromkeys(numeric_names.values()))
        ):
            columns = []
            for name, dtype in schema.items():
                if name in file_names:
                    cells = frame[file_names[name]]
                    if name not in numeric_names:
                        cells = formats[name].convert_cells(self.table, cells)
                else:
                    cells = pl.repeat(self.get_value(name), frame.height, eager=True)
                cells = cells if name in numeric_names else _cast_cells(cells, dtype)
                columns.append(cells.alias(name))
            columns += [
                frame[RAW_TEXT_PREFIX + file_name].alias(RAW_TEXT_PREFIX + name)
                for name, file_name in numeric_names.items()
                if RAW_TEXT_PREFIX + file_name in frame
            ]
            renamed = pl.DataFrame([*columns, frame[ROW_LOCATOR]])
            yield parse_number_columns(renamed, numeric_columns, lambda _: ".")


def _cast_cells(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype:
        return cells
    return convert_to_text(cells) if dtype == pl.String else cells.cast(dtype)


def _find_common_dtype(dtypes: set[pl.DataType]) -> pl.DataType:
    """Return the only one of `dtypes`, or their numeric supertype, or else String."""
    dtypes = dtypes - {pl.Null()}
    if len(dtypes) == 1:
        return dtypes.pop()
    if dtypes and all(dtype.is_numeric() for dtype in dtypes):
        empty_frames = [pl.DataFrame(schema={"cells": dtype}) for dtype in dtypes]
        return pl.concat(empty_frames, how="vertical_relaxed").dtypes[0]
    return pl.String()


class ConcatenatedTable(Table):
    """The rows of several files. Each file has its own dialect and column order."""

    def __init__(self, partitions: Sequence[Partition], options: ReadOptions) -> None:
        first_table, other_count = partitions[0].table, len(partitions) - 1
        title = first_table.title + (f" and {other_count:,} more" if other_count else "")
        columns = list(first_table.columns)
        seen_keys = set(map(normalize_name, columns))
        for partition in partitions:
            for name in (*partition.table.columns, *make_unique_names(partition.values, title)):
                if (key := normalize_name(name)) not in seen_keys:
                    seen_keys.add(key)
                    columns.append(name)
        super().__init__(title, columns, options)
        self._partitions, self.stored_names = partitions, first_table.stored_names
        self.is_text = any(partition.table.is_text for partition in partitions)
        self._harmonizations: dict[str, Harmonization] = {}
        self.paths = [path for partition in partitions for path in partition.table.paths]

    @property
    def notes(self) -> list[Note]:
        """The notes of the directories, then those of each file."""
        return self._notes + [note for each in self._partitions for note in each.table.notes]

    @property
    def totals_count(self) -> int:
        """The number of rows that were excluded as totals, in all files."""
        return sum(partition.table.totals_count for partition in self._partitions)

    def keep_empty_rows(self) -> None:
        for partition in self._partitions:
            partition.table.keep_empty_rows()

    def check_total_labels(self) -> None:
        for partition in self._partitions:
            partition.table.check_total_labels()

    def get_column_options(self, column: str) -> ParseOptions:
        """Return the options that the files agree on, or that their cells are rewritten to."""
        self._harmonize([column])
        return self._harmonizations[column].options

    def resolve_column(self, name: str) -> str:
        """Return the column that matches `name`, which every file must have."""
        for partition in self._partitions:
            if normalize_name(name) not in map(normalize_name, partition.values):
                partition.table.resolve_column(name)
        return super().resolve_column(name)

    def format_row_locator(self, row_locator: int) -> str:
        """Return the file and the position of a row."""
        index, file_locator = divmod(row_locator, 1 << _LOCATOR_BITS)
        return self._partitions[index].table.format_location(file_locator)

    def format_location(self, row_locator: int) -> str:
        """Return the file and the position of a row."""
        return self.format_row_locator(row_locator)

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of each file in turn."""
        schema = self._infer_schema(columns)
        self._harmonize([name for name in columns if name not in numeric_columns])
        for index, partition in enumerate(self._partitions):
            offset = index << _LOCATOR_BITS
            try:
                for frame in partition.iter_frames(schema, numeric_columns, self._harmonizations):
                    files_read = index + (partition.table.fraction_read or 0)
                    self.fraction_read = files_read / len(self._partitions)
                    yield frame.with_columns(frame[ROW_LOCATOR] + offset)
            except RowError as error:
                raise RowError(error.row_locator + offset, error.message) from None

    def _harmonize(self, columns: Sequence[str]) -> None:
        """Compare the formats of the files, once for each of `columns`."""
        text_columns: dict[str, list[FileColumn]] = {
            name: [] for name in columns if name not in self._harmonizations
        }
        typed_names = set()
        for partition in self._partitions if text_columns else ():
            file_names = partition.match_columns(list(text_columns))
            file_columns = read_file_columns(partition.table, file_names.values())
            for name, file_name in file_names.items():
                if file_name in file_columns:
                    text_columns[name].append(file_columns[file_name])
                else:
                    typed_names.add(name)
        for name, parts in text_columns.items():
            self._harmonizations[name] = harmonize_column(
                parts, self.parse_options, has_typed_cells=name in typed_names
            )

    def _infer_schema(self, columns: Sequence[str]) -> Schema:
        dtypes: dict[str, set[pl.DataType]] = {name: set() for name in columns}
        for partition in self._partitions:
            file_names = partition.match_columns(columns)
            for name in columns:
                if name in file_names:
                    dtypes[name].add(partition.table.get_dtype(file_names[name]))
                elif partition.get_value(name) is not None:
                    dtypes[name].add(pl.String())
        return {name: _find_common_dtype(dtypes[name]) for name in columns}
