"""Detect the layout of a delimited file from the line that has the required column names."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offby.errors import InputError, RowError, format_option
from offby.io.column_names import MAX_COLUMNS, RequiredColumns
from offby.io.formats.csv.records import Dialect, parse_fields, split_records
from offby.io.formats.grid.header import (
    MAX_HEADER_SEARCH_ROWS,
    find_header,
    make_empty_file_error,
    measure_width,
)

_DELIMITERS = ",;\t| "
UNCLOSED_QUOTE_MESSAGE = "a quote opens here and is not closed. Close it, or write it twice."


class Record(NamedTuple):
    """The line on which a row starts, the line after its last, and its fields."""

    line: int
    next_line: int
    fields: list[str]


def detect_dialect(
    head: bytes, title: str, required_columns: RequiredColumns
) -> tuple[Dialect, list[Record]]:
    """Return the dialect, and the header followed by the non-blank records of `head`."""
    candidates, unclosed_quote_line = [], None
    for delimiter in (d for d in _DELIMITERS if d == "," or d.encode() in head):
        records, remainder_line = _parse_head(head, Dialect(delimiter))
        unclosed_quote_line = unclosed_quote_line or remainder_line
        rows = [record.fields for record in records[:MAX_HEADER_SEARCH_ROWS]]
        if delimiter == " ":  # prose has spaces too, but not as many words as the next line
            rows = [row if len(row) == len(below) else [] for row, below in pairwise(rows)]
        header = find_header(rows, required_columns)
        is_certain = header is not None and header.has_required_columns and header.spans_data
        if header and (is_certain or delimiter != " "):
            rank = (header.has_required_columns, delimiter != " ", header)
            candidates.append((rank, delimiter, records[header.row_index :]))
            if is_certain and not header.row_index:
                break
    best = max(candidates, key=lambda candidate: candidate[0], default=None)
    if best is None or not best[0][0]:
        if b"\0" in head:
            raise InputError(
                f"{title} is not a text table: it holds binary data.\nIf it is UTF-16 without a "
                f"byte-order mark, pass {format_option('encoding', 'utf-16-le')}."
            )
        if unclosed_quote_line and (best is None or len(best[2]) == 1):
            raise RowError(unclosed_quote_line, UNCLOSED_QUOTE_MESSAGE)
    if best is None:
        raise make_empty_file_error(title)
    _, delimiter, records = best
    return Dialect(delimiter, _has_initial_spaces(head, records[0].line, delimiter)), records


def count_fields_per_line(width: int, header: Record, rows: Sequence[Record]) -> int:
    """Count the `width` columns, and the empty fields that end every line of some exports."""
    lengths = {len(row.fields) for row in rows}
    is_uniform = len(lengths) == 1 and all(measure_width(row.fields) <= width for row in rows)
    return max(width, lengths.pop() if is_uniform else len(header.fields))


def _parse_head(head: bytes, dialect: Dialect) -> tuple[list[Record], int | None]:
    """Return the first non-blank records, and the line of an unclosed quote if there is one."""
    records = split_records(head, dialect)
    width = min(records.field_counts.max(initial=1), MAX_COLUMNS + 1)
    names = [str(index) for index in range(width)]
    frame = parse_fields(records.data, dialect, names, names)
    lines = (np.append(records.line_offsets, records.line_count) + 1).tolist()
    indices = np.flatnonzero(~records.is_blank)[: 2 * MAX_HEADER_SEARCH_ROWS]
    parsed = [
        Record(lines[i], lines[i + 1], [cell or "" for cell in row[: records.field_counts[i]]])
        for i, row in zip(indices, frame[indices].rows(), strict=True)
    ]
    return parsed, lines[-1] if records.remainder else None


def _has_initial_spaces(head: bytes, header_line: int, delimiter: str) -> bool:
    """Return whether the header, or the line below it, has a space after each delimiter."""
    lines = map(bytes.decode, head.splitlines()[header_line - 1 : header_line + 1])
    unquoted_lines = ("x".join(line.rstrip(delimiter).split('"')[::2]) for line in lines)
    return any(0 < line.count(delimiter) == line.count(delimiter + " ") for line in unquoted_lines)
