"""Add columns to a table: from arrays by position, or from a second table by key."""

from collections.abc import Iterator, Sequence

import polars as pl

from offby.batch import RESERVED_PREFIX, ROW_LOCATOR
from offby.errors import InputError, format_option
from offby.formatting import format_count, format_list, quote_text
from offby.io.arrays import require_equal_lengths
from offby.io.column_names import find_matching_names, normalize_name
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.labels import join_labels
from offby.io.parsing.number_columns import RAW_TEXT_PREFIX
from offby.io.table import Table
from offby.results import Note
from offby.roles import ID_SEPARATOR

JOINED_SUFFIX = " (joined)"  # marks a column of the right table whose name the left table has too
_KEY = RESERVED_PREFIX + "key"
_KEY_SEPARATOR = "\x1f"  # unlike ID_SEPARATOR, it does not occur in labels
_RIGHT_INDEX = RESERVED_PREFIX + "right_index"
_RIGHT_LOCATOR = RESERVED_PREFIX + "right_locator"


class ExtendedTable(Table):
    """A streamed `left` table with columns added from a `right` table that is held in memory.

    `right_names` maps the name of each added column to its name in `right`.
    """

    def __init__(self, left: Table, right: Table, right_names: dict[str, str]) -> None:
        columns = list(dict.fromkeys([*left.columns, *right_names]))
        super().__init__(left.title, columns, left.options)
        self._left, self._right, self._right_names = left, right, right_names
        self.paths, self.stored_names = left.paths + right.paths, left.stored_names
        self.is_text, self.is_single_pass = left.is_text, left.is_single_pass

    @property
    def notes(self) -> list[Note]:
        """The notes of both tables, then those of the join."""
        return self._left.notes + self._right.notes + self._notes

    @property
    def totals_count(self) -> int:
        """The number of rows that were excluded as totals, in both tables."""
        return self._left.totals_count + self._right.totals_count

    @property
    def parse_options(self) -> ParseOptions:
        """The options of the left table."""
        return self._left.parse_options

    def get_dtype(self, column: str) -> pl.DataType:
        """Return the dtype of `column` in the table that has it."""
        if column in self._right_names:
            return self._right.get_dtype(self._right_names[column])
        return self._left.get_dtype(column)

    def get_column_options(self, column: str) -> ParseOptions:
        """Return the options of the table that has `column`."""
        if column in self._right_names:
            return self._right.get_column_options(self._right_names[column])
        return self._left.get_column_options(column)

    def check_total_labels(self) -> None:
        self._left.check_total_labels()

    def resolve_column(self, name: str) -> str:
        """Also resolve `name` in the table that has it, which may consist of several files."""
        column = super().resolve_column(name)
        if column in self._right_names:
            self._right.resolve_column(self._right_names[column])
        else:
            self._left.resolve_column(column)
        return column

    def format_row_locator(self, row_locator: int) -> str:
        """Return the position of a row in the left table."""
        return self._left.format_row_locator(row_locator)

    def format_location(self, row_locator: int) -> str:
        """Return the location of a row in the left table."""
        return self._left.format_location(row_locator)

    def _select_left(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if name not in self._right_names]

    def _select_right(self, columns: Sequence[str]) -> list[str]:
        return [self._right_names[name] for name in columns if name in self._right_names]

    def _iter_left_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        for frame in self._left.iter_frames(
            self._select_left(columns), self._select_left(numeric_columns)
        ):
            self.fraction_read = self._left.fraction_read
            yield frame

    def _read_right(self, columns: Sequence[str], numeric_columns: Sequence[str]) -> pl.DataFrame:
        """Return those of `columns` that the right table has, under their names in this table."""
        frame = _collect_frames(
            self._right, self._select_right(columns), self._select_right(numeric_columns)
        )
        renames = {
            prefix + self._right_names[name]: prefix + name
            for name in columns
            if name in self._right_names
            for prefix in ("", RAW_TEXT_PREFIX)
        }
        return frame.rename(renames, strict=False)


class ZippedTable(ExtendedTable):
    """A table with arrays of the same length added by position."""

    def __init__(self, table: Table, arrays: Table) -> None:
        super().__init__(table, arrays, {name: name for name in arrays.columns})

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of the table with the corresponding slice of each array."""
        arrays, start = self._read_right(columns, numeric_columns), 0
        for frame in self._iter_left_frames(columns, numeric_columns):
            if start + frame.height <= arrays.height:
                added = arrays.slice(start, frame.height).drop(ROW_LOCATOR)
                yield frame.hstack(added.get_columns())
            start += frame.height
        self.unmatched_count = self._left.unmatched_count
        require_equal_lengths({"data": start, format_list(self._right_names): arrays.height})

    def read_unmatched_cells(
        self, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Return those of the table. The arrays have no cells for the rows that it dropped."""
        if self._select_right(columns):
            return pl.DataFrame()
        return self._left.read_unmatched_cells(columns, self._select_left(numeric_columns))


class JoinedTable(ExtendedTable):
    """A one-to-one join of two tables on one or more id columns.

    Every left row must have a match. So must every right row, unless the right table has no scored
    column: then it is a lookup table, and may have more rows.
    """

    def __init__(
        self, left: Table, right: Table, id_columns: Sequence[str], *, drop_missing: bool
    ) -> None:
        if not right.paths:
            right.title = "the joined table"
        self._left_ids = list(map(left.resolve_column, id_columns))
        self._right_ids = list(map(right.resolve_column, id_columns))
        left_keys = set(map(normalize_name, left.columns))
        right_names = {
            name + JOINED_SUFFIX if normalize_name(name) in left_keys else name: name
            for name in right.columns
            if name not in self._right_ids
        }
        super().__init__(left, right, right_names)
        self.title = f"{left.title} joined to {right.title}"
        self._drop_missing = drop_missing
        self._matches: pl.DataFrame | None = None

    def format_location(self, row_locator: int) -> str:
        """Return the location of a row in both tables, since an invalid cell may be in either."""
        location = self._left.format_location(row_locator)
        if self._matches is not None and self._right.paths:
            match = self._matches.filter(pl.col(ROW_LOCATOR) == row_locator)
            for right_locator in match[_RIGHT_LOCATOR].drop_nulls():
                return f"{location}, joined to {self._right.format_location(right_locator)}"
        return location

    def iter_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the left rows that have a match, with the columns of the match."""
        if self._matches is None:
            self._matches = self._match_rows(numeric_columns)
        right, start = self._read_right(columns, numeric_columns), 0
        for frame in self._iter_left_frames(columns, numeric_columns):
            right_indices = self._matches[_RIGHT_INDEX].slice(start, frame.height)
            start += frame.height
            added = right[right_indices.drop_nulls()].drop(ROW_LOCATOR)
            yield frame.filter(right_indices.is_not_null()).hstack(added.get_columns())

    def read_unmatched_cells(
        self, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Return the distinct rows of `columns` in the table that has them all, if it lost rows."""
        frames = [pl.DataFrame()]
        if self.unmatched_count and not self._select_right(columns):
            left = self._iter_left_frames([*{*columns, *numeric_columns}], numeric_columns)
            frames += (frame.select(columns).unique() for frame in left)
        elif (
            self.unmatched_count
            and not self._select_left(columns)
            and self._select_right(numeric_columns)
        ):
            right = self._read_right([*{*columns, *numeric_columns}], numeric_columns)
            frames.append(right.select(columns).unique())
        return pl.concat(frames, how="diagonal_relaxed")

    def _match_rows(self, numeric_columns: Sequence[str]) -> pl.DataFrame:
        """Return the index and the locator of the matching right row, for each left row."""
        left_numeric = self._select_left(numeric_columns)
        right_numeric = self._select_right(numeric_columns)
        left = _read_keys(self._left, self._left_ids, left_numeric)
        right = _read_keys(self._right, self._right_ids, right_numeric)
        indexed_right = right.rename({ROW_LOCATOR: _RIGHT_LOCATOR}).with_row_index(_RIGHT_INDEX)
        matches = left.join(indexed_right, _KEY, "left", maintain_order="left")
        unmatched = matches.filter(pl.col(_RIGHT_INDEX).is_null())
        self._handle_unmatched(unmatched, self._left, self._right)
        if right_numeric:
            unmatched = right.join(left, _KEY, "anti", maintain_order="left")
            self._handle_unmatched(unmatched, self._right, self._left)
        for name in left_numeric:
            if aliases := find_matching_names(name + JOINED_SUFFIX, self.columns):
                values = {"column": name, "title": self._left.title, "alias": aliases[0]}
                self._notes.append(Note("shadowed_column", values))
        return matches.drop(_KEY)

    def _handle_unmatched(self, keys: pl.DataFrame, table: Table, other: Table) -> None:
        """Count the `keys` of `table` that `other` lacks, or raise if they may not be dropped."""
        if not keys.height:
            return
        if not self._drop_missing:
            raise InputError(
                f"{_format_titled_location(table, keys[ROW_LOCATOR][0])}: the id "
                f"{_format_key(keys[_KEY][0])} is not in {other.title} "
                f"({format_count(keys.height, 'unmatched row')}).\nAdd the missing rows, or pass "
                f"{format_option('missing', 'drop')} to leave unmatched rows out and count them."
            )
        self.unmatched_count += keys.height
        values = {"row_count": keys.height, "title": table.title, "other_title": other.title}
        self._notes.append(Note("unmatched_rows", values))


def _format_key(key: str | None) -> str:
    return quote_text((key or "").replace(_KEY_SEPARATOR, ID_SEPARATOR))


def _format_titled_location(table: Table, row_locator: int) -> str:
    """Return the location of a row, with the title of `table` even if it is not a file."""
    location = table.format_location(row_locator)
    return location if table.paths else f"{table.title}, {location}"


def _collect_frames(
    table: Table, columns: Sequence[str], numeric_columns: Sequence[str]
) -> pl.DataFrame:
    with table.translate_row_errors():
        frames = list(table.iter_frames(columns, numeric_columns))
    if not frames:
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.Float64) | {ROW_LOCATOR: pl.Int64})
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def _read_keys(
    table: Table, id_columns: Sequence[str], numeric_columns: Sequence[str]
) -> pl.DataFrame:
    """Return the ids of `table` as text. The reader needs `numeric_columns` to detect totals."""
    columns = list(dict.fromkeys([*id_columns, *numeric_columns]))
    frame = _collect_frames(table, columns, numeric_columns)
    keys = join_labels((frame[name] for name in id_columns), _KEY_SEPARATOR)
    if keys.drop_nulls().n_unique() < keys.count():
        index = (~keys.is_first_distinct() & keys.is_not_null()).arg_true()[0]
        raise InputError(
            f"{_format_titled_location(table, frame[ROW_LOCATOR][index])}: the id "
            f"{_format_key(keys[index])} is repeated, so the join is ambiguous.\n"
            f"If several columns identify a row, give {format_option('id')} each of them. "
            "Otherwise delete the duplicates."
        )
    return pl.DataFrame([keys.alias(_KEY), frame[ROW_LOCATOR]])
