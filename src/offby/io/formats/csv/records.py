"""Split delimited text into records, and parse their fields with Polars.

Polars does not report a record with too few fields, nor with too many if only some columns are
selected, and it can merge lines between two stray quotes. So each chunk is first indexed: the
index has the line number and field count of every record, and guarantees RFC 4180 quoting.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl

from offby.array_types import BooleanArray, IntegerArray
from offby.io.formats.csv.bitmaps import (
    accumulate_parity,
    count_before,
    list_indices,
    match_byte,
    shift_back,
)

# A quoted field, or else spaces that align columns, or the start of a NumPy or NIST header.
_ALIGNMENT = re.compile(
    rb'(?<![^ \r\n])("[^"\r\n]*")|(?<![^\r\n])(?:(?:#|Data:) +| +)| +(?=[\r\n])| (?= )'
)
# A line without quotes that starts with no byte-order mark or compression signature (zlib's is x).
_PLAIN_LINE = re.compile(rb'(?!x)[\w-][^"\r\n]*+\r?\n')


@dataclass(frozen=True)
class Dialect:
    """The delimiter, and whether spaces follow it. A space stands for any run of spaces."""

    delimiter: str
    skips_initial_space: bool = True


class Records(NamedTuple):
    """Complete records with valid quoting, and one array element for each of them.

    `line_offsets` counts lines from the first of `data`. `remainder` starts with the first record
    that has an unclosed quote, which the next chunk may close.
    """

    data: bytes
    line_offsets: IntegerArray
    field_counts: IntegerArray
    starts_blank: BooleanArray  # whether the first field may be blank
    is_blank: BooleanArray
    line_count: int
    remainder: bytes


def split_records(data: bytes, dialect: Dialect) -> Records:
    r"""Index `data`, which ends with a line terminator.

    >>> records = split_records(b'a,"b\nc"\n5" disk\n"d', Dialect(","))
    >>> records.line_offsets.tolist(), records.field_counts.tolist(), records.remainder
    ([0, 2], [2, 1], b'"d')
    """
    if dialect.delimiter == " ":
        data = _ALIGNMENT.sub(rb"\1", data)
    has_quotes, has_returns = b'"' in data, b"\r" in data
    delimiters, newlines = match_byte(data, dialect.delimiter), match_byte(data, "\n")
    returns = lone_returns = np.zeros(1, np.uint64)  # broadcasts as an empty bitmap
    if has_returns:
        returns = match_byte(data, "\r")
        lone_returns = returns & ~shift_back(newlines)
        newlines |= lone_returns
    record_ends = newlines
    if has_quotes:
        quotes = match_byte(data, '"')
        unquoted = ~accumulate_parity(quotes)
        text = unquoted & ~(quotes | delimiters | newlines | returns)
        if (text & shift_back(quotes) | quotes & shift_back(text)).any():
            repaired, remainder = _repair_quoting(data, dialect)
            return split_records(repaired, dialect)._replace(remainder=remainder)
        delimiters, record_ends = delimiters & unquoted, newlines & unquoted

    bounds = np.append(0, list_indices(record_ends) + 1)
    has_multiline_cells = has_quotes and not np.array_equal(record_ends, newlines)
    lines = count_before(newlines, bounds) if has_multiline_cells else np.arange(len(bounds))
    codes = np.frombuffer(data, np.uint8)[: bounds[-1]]
    first_codes = codes.take(bounds[:-1])
    if has_quotes:
        first_codes = codes.take(bounds[:-1] + (first_codes == ord('"')))
    is_blank = starts_blank = _mask_padding(first_codes, dialect)
    if starts_blank.any():
        is_blank = np.logical_and.reduceat(_mask_padding(codes, dialect), bounds[:-1])
    complete = data[: bounds[-1]]
    if has_returns and (lone_returns & record_ends).any():  # Polars requires LF or CRLF
        converted = codes.copy()
        converted[bounds[1:] - 1] = ord("\n")
        complete = converted.tobytes()
    return Records(
        data=complete,
        line_offsets=lines[:-1].astype(np.int64, copy=False),
        field_counts=np.diff(count_before(delimiters, bounds)) + 1,
        starts_blank=starts_blank,
        is_blank=is_blank,
        line_count=int(lines[-1]),
        remainder=data[bounds[-1] :],
    )


def parse_fields(
    data: bytes,
    dialect: Dialect,
    names: Sequence[str],
    projection: Sequence[str],
    dtypes: Mapping[str, pl.DataType] | None = None,
    *,
    decimal_comma: bool = False,
) -> pl.DataFrame:
    """Return the `projection` of the fields `names`, for each record of `Records.data`.

    Fields without `dtypes` are text, and an empty or absent field is null. Raises `PolarsError` if
    a field is invalid for its dtype.
    """
    # Polars infers compression, a byte-order mark and the field count from the first line. A
    # synthetic header prevents that but copies `data`, so a plain, complete line needs none.
    line = _PLAIN_LINE.match(data)
    needs_header = not line or line[0].count(dialect.delimiter.encode()) + 1 != len(names)
    if needs_header:
        data = dialect.delimiter.join(map(str, range(len(names)))).encode() + b"\n" + data
    has_quotes = b'"' in data
    query = pl.scan_csv(
        data,
        has_header=needs_header,
        separator=dialect.delimiter,
        quote_char='"' if has_quotes else None,
        schema={str(i): (dtypes or {}).get(name, pl.String) for i, name in enumerate(names)},
        truncate_ragged_lines=True,
        decimal_comma=decimal_comma,
    )
    positions = {name: str(index) for index, name in enumerate(names)}
    frame = query.select([positions[name] for name in projection]).collect()
    frame = frame.rechunk()  # a contiguous column converts to NumPy without a copy
    frame.columns = list(projection)
    text = pl.col(pl.String)
    if dialect.skips_initial_space:
        frame = frame.with_columns(text.str.strip_chars_start(" "))
    if dialect.skips_initial_space or (has_quotes and pl.String in frame.dtypes):
        frame = frame.with_columns(pl.when(text != "").then(text).name.keep())
    return frame


def _repair_quoting(data: bytes, dialect: Dialect) -> tuple[bytes, bytes]:
    """Quote each field that has a stray quote. Return the repaired records and the remainder."""
    delimiter = re.escape(dialect.delimiter)
    end = rf"{delimiter}\r\n"
    padding = "" if dialect.delimiter == " " else " *+"
    indent = padding if dialect.skips_initial_space else ""
    quoted = '"(?>(?:[^"]+|"")*)"'
    closing = rf"{padding}(?=[{end}])"
    # A field that continues after its closing quote is literal, unless it would span lines.
    continued = rf'"(?>(?:[^"\r\n]+|"")*)"[^{end}]*+'
    field = rf'{indent}(?>{quoted}{closing}|{continued}|(?!")[^{end}]*+)'
    match = re.match(rf"(?>{field}(?:{delimiter}{field})*[\r\n])*".encode(), data)
    length = match.end() if match else 0
    has_quote = (
        rf'(?<![^{end}]){indent}(?:({quoted}){closing}|({continued}|[^"{end}]++"[^{end}]*+))'
    )
    repaired = re.sub(
        has_quote.encode(),
        lambda found: found[1] or b'"%s"' % found[2].replace(b'"', b'""'),
        data[:length],
    )
    return repaired, data[length:]


def _mask_padding(codes: npt.NDArray[np.uint8], dialect: Dialect) -> BooleanArray:
    """Return a mask of the bytes that a record without content can consist of."""
    mask: BooleanArray = codes == ord(dialect.delimiter)
    for code in b'" \t\n\r':
        mask |= codes == code
    return mask
