"""Sentences for the notes on how the input was read."""

from collections.abc import Callable

from offby.formatting import format_count, format_list, quote_text
from offby.results import Note

# Each formatter takes the values of its note as keyword arguments.
_NOTE_FORMATTERS: dict[str, Callable[..., str]] = {
    "units_row": lambda table: f"{table}: the row under the header holds units, and is left out.",
    "totals_rows": lambda location, row_count: (
        f"{location} sums up the rows above, and is left out."
        if row_count == 1
        else f"{row_count:,} rows of totals are left out. The first is {location}."
    ),
    "empty_rows": lambda table, row_count: (
        f"{table}: skipped {format_count(row_count, 'empty row')}."
    ),
    "hidden_sheet": lambda table, sheet: f"{table}: read the hidden sheet {quote_text(sheet)}.",
    "skipped_files": lambda files: (
        f"Skipped {format_list(files, max_items=10)}. To read such a file, pass it by name."
    ),
    "unmatched_rows": lambda row_count, title, other_title: (
        f"{format_count(row_count)} of {title} had no match in {other_title}."
    ),
    "shadowed_column": lambda column, title, alias: (
        f"Both tables have {quote_text(column)}; the one in {title} is used. "
        f"The other is called {quote_text(alias)}."
    ),
    "undefined_scales": lambda series_count, short_count, constant_count: (
        f"MASE and RMSSE leave out {short_count + constant_count:,} of {series_count:,} series: "
        f"{short_count:,} with too short a history, and {constant_count:,} with a constant one."
    ),
    "history_gaps": lambda row_count: (
        f"The history has {format_count(row_count)} without a value or a time, counted as gaps."
    ),
    "synthetic_data": lambda: "These laptop sales are synthetic.",
}


def format_note(note: Note) -> str:
    """Return the sentence for `note`."""
    return _NOTE_FORMATTERS[note.code](**note.values)
