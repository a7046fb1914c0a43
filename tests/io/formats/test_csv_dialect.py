"""A random table, written in a random dialect, reads back cell for cell."""

import gzip
from decimal import Decimal
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from offby.io.formats import text_file
from tests.io.tables import read_columns, write_file

TEXT = st.text("ab07 ,;|\t\"'\né€x^", max_size=6)
NUMBER = st.integers(-(10**9), 10**9).map(lambda cents: Decimal(cents) / 100)
ROW = st.fixed_dictionaries({"id": TEXT, "y": NUMBER, "p": NUMBER, "note": TEXT})
DIALECT = st.fixed_dictionaries(
    {
        "order": st.permutations(["id", "y", "p", "note"]),
        "separator": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "quoting": st.sampled_from(["all", "minimal", "leading"]),
        "decimal": st.sampled_from(".,"),
        "thousands": st.booleans(),
        "title": st.sampled_from([[], ["Sales, by day"], ["Report", ""]]),
        "empty": st.sampled_from(["", " ", "separators"]),
        "blank_line_indices": st.sets(st.integers(0, 12), max_size=3),
        "last_line_ends": st.booleans(),
        "compressed": st.booleans(),
    }
)


def format_field(value, dialect):
    if isinstance(value, Decimal):
        value = f"{value:,.2f}" if dialect["thousands"] else f"{value:.2f}"
        if dialect["decimal"] == ",":
            value = value.translate(str.maketrans(".,", ",."))
    has_quotes = value.lstrip().startswith('"') if dialect["quoting"] == "leading" else '"' in value
    needs_quotes = has_quotes or dialect["separator"] in value or "\n" in value
    return (
        '"' + value.replace('"', '""') + '"'
        if needs_quotes or dialect["quoting"] == "all"
        else value
    )


def serialize_rows(rows, dialect):
    """Return the file's bytes, and the line on which each row starts."""
    separator, line_numbers = dialect["separator"], []
    lines = [
        *dialect["title"],
        separator.join(format_field(name, dialect) for name in dialect["order"]),
    ]
    for index, row in enumerate(rows):
        if index in dialect["blank_line_indices"]:
            lines.append(separator * 3 if dialect["empty"] == "separators" else dialect["empty"])
        line_numbers.append(len(lines) + 1)
        lines += separator.join(format_field(row[n], dialect) for n in dialect["order"]).split("\n")
    text = dialect["line_end"].join(lines + [""] * dialect["last_line_ends"])
    content = text.encode(dialect["encoding"])
    return gzip.compress(content) if dialect["compressed"] else content, line_numbers


@settings(max_examples=40)
@given(st.lists(ROW, min_size=1, max_size=12), DIALECT, st.sampled_from([3, 60, 200, 1 << 22]))
def test_random_dialect_round_trips(rows, dialect, chunk_bytes):
    # One cell determines the decimal separator.
    rows = [*rows, {"id": "last", "y": Decimal("0.25"), "p": Decimal("-0.75"), "note": "z"}]
    content, line_numbers = serialize_rows(rows, dialect)
    with patch.object(text_file, "CHUNK_BYTES", chunk_bytes):
        all_columns, scored_columns = (
            read_columns(write_file(content), totals="keep"),
            read_columns("t.csv", ["y", "p"], totals="keep"),
        )
    for name in ("y", "p"):
        assert all_columns[name] == scored_columns[name] == [float(row[name]) for row in rows]
    for name in ("id", "note"):
        assert all_columns[name] == [
            row[name].replace("\n", dialect["line_end"]) or None for row in rows
        ]
    assert all_columns["locator"] == scored_columns["locator"] == line_numbers
