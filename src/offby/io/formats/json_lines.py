"""A JSON Lines file as a table.

Polars parses every value, as text unless it is scored, so a key whose type varies loses nothing.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import RowError
from offby.io.column_names import MAX_COLUMNS, make_unique_names
from offby.io.formats.text_file import TextFile
from offby.io.options import ReadOptions
from offby.io.parsing.number_columns import has_large_magnitude
from offby.io.parsing.numbers import remove_decimal_separator
from offby.io.table import StoredTable

_PARSE_ERRORS = (pl.exceptions.PolarsError, OSError, UnicodeError)
# Python writes these literals, which are not JSON.
_NON_FINITE_LITERALS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
_STRING_OR_NON_FINITE = re.compile(rb'"(?>(?:[^"\\]+|\\.)*)"|NaN|-?Infinity')


class _Lines(NamedTuple):
    """Lines that end with LF, and the number of each."""

    data: bytes
    numbers: pl.Series

    def standardize_lines(self) -> "_Lines":
        """Remove blank lines and non-finite literals."""
        lines = [_replace_non_finite(line.strip()) for line in self.data.splitlines()]
        numbers = self.numbers.filter(list(map(bool, lines)))
        return _Lines(b"".join(line + b"\n" for line in lines if line), numbers)


class JsonLinesTable(StoredTable):
    """A file whose columns are the keys of all its lines. A repeated key has its first value."""

    is_text = True

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self._file = file
        keys: dict[str, None] = {}
        for lines in self._iter_lines():
            keys |= dict.fromkeys(_list_keys(lines))
            if len(keys) > MAX_COLUMNS:
                break
        super().__init__(file.title, make_unique_names(keys, file.title), options)
        self._keys = dict(zip(self.columns, keys, strict=True))

    def format_row_locator(self, row_locator: int) -> str:
        """Return the line of a row."""
        return f"line {row_locator:,}"

    def iter_raw_frames(
        self, columns: Sequence[str], numeric_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of each chunk."""
        names = columns or self.columns[:1]  # a frame without columns has no rows
        for lines in self._iter_lines():
            try:
                frame = self._parse_lines(lines, names, numeric_columns)
            except _PARSE_ERRORS:
                frame = self._parse_or_locate_error(
                    lines.standardize_lines(), names, numeric_columns
                )
            yield frame[[*columns, ROW_LOCATOR]]

    def _iter_lines(self) -> Iterator[_Lines]:
        start = 1
        for chunk in self._file.iter_chunks():
            self.fraction_read, data = chunk.fraction_read, chunk.data
            if b"\r" in data:
                data = b"\n".join([*data.splitlines(), b""])
            stop = start + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield _Lines(data, pl.int_range(start, stop, eager=True).alias(ROW_LOCATOR))
            start = stop

    def _parse_or_locate_error(
        self, lines: _Lines, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Parse standardized `lines`, or bisect them to raise for the first that is invalid."""
        if lines.numbers.is_empty():
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String)).hstack([lines.numbers])
        with suppress(*_PARSE_ERRORS):
            return self._parse_lines(lines, columns, numeric_columns)
        if len(lines.numbers) == 1:
            raise _make_invalid_line_error(lines.numbers[0])
        texts, middle = lines.data.splitlines(keepends=True), len(lines.numbers) // 2
        parts = (
            _Lines(b"".join(texts[part]), lines.numbers[part])
            for part in (slice(middle), slice(middle, None))
        )
        frames = [self._parse_or_locate_error(part, columns, numeric_columns) for part in parts]
        return pl.concat(frames, how="vertical_relaxed")

    def _parse_lines(
        self, lines: _Lines, columns: Sequence[str], numeric_columns: Sequence[str]
    ) -> pl.DataFrame:
        """Raises one of `_PARSE_ERRORS` unless each line is a JSON object."""

        def read_values(float_columns: Sequence[str], *, is_strict: bool = True) -> pl.DataFrame:
            schema = {
                self._keys[n]: pl.Float64 if n in float_columns else pl.String for n in columns
            }
            frame = pl.read_ndjson(lines.data, schema=schema, ignore_errors=not is_strict)
            if frame.height != len(lines.numbers):
                raise pl.exceptions.ShapeError("a line is blank")
            frame.columns = list(columns)
            return frame.hstack([lines.numbers])

        has_decimal_comma = self.options.get("decimal") == ","
        if not has_decimal_comma:
            with suppress(*_PARSE_ERRORS):
                frame = read_values(numeric_columns)
                if not any(has_large_magnitude(frame[name]) for name in numeric_columns):
                    return frame
        # The decimal separator of strings must not apply to JSON numbers in the same column.
        texts, numbers = read_values(()), read_values(columns, is_strict=False)
        for name in columns if has_decimal_comma else numeric_columns:
            is_fraction = numbers[name].is_not_null() & texts[name].str.contains(".", literal=True)
            if name in numeric_columns:
                fractions = remove_decimal_separator(texts[name])
            else:
                fractions = texts[name].str.replace(".", ",", literal=True)
            texts = texts.with_columns(fractions.zip_with(is_fraction, texts[name]))
        return texts


def _list_keys(lines: _Lines) -> list[str]:
    with suppress(*_PARSE_ERRORS):
        return pl.scan_ndjson(lines.data, infer_schema_length=None).collect_schema().names()
    # Polars cannot list the keys without also finding a common type for the values of each.
    keys: dict[str, None] = {}
    for number, line in zip(lines.numbers, lines.data.splitlines(), strict=True):
        try:
            keys |= dict.fromkeys(json.loads(line.strip() or b"{}").keys())
        except (ValueError, AttributeError, RecursionError):
            raise _make_invalid_line_error(number) from None
    return list(keys)


def _replace_non_finite(line: bytes) -> bytes:
    if b"NaN" not in line and b"Infinity" not in line:
        return line
    return _STRING_OR_NON_FINITE.sub(lambda m: _NON_FINITE_LITERALS.get(m[0], m[0]), line)


def _make_invalid_line_error(line_number: int) -> RowError:
    return RowError(
        line_number,
        "this is not one whole JSON object.\n"
        "Write one object on each line. If the file is truncated, copy it again.",
    )
