"""Find the header among the first rows of a worksheet or a delimited file."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from offby.errors import InputError
from offby.io.column_names import RequiredColumns, normalize_name
from offby.io.parsing.numbers import MISSING_MARKERS

TextRow = Sequence[str]

MAX_HEADER_SEARCH_ROWS = 100
_WIDTH_PROBE_ROWS, _NUMBER_PROBE_ROWS = 10, 5
_NUMBER_PATTERN = re.compile(r"\W*\d[\d\W]*(e[-+]?\d+)?", re.IGNORECASE)
_UNIT_PATTERN = re.compile(
    r"\(.*\)|\[.*\]|[km]?[$€£¥%‰]|°\w?|\w{1,4}/\w{1,4}\d?|[kmcµ]?(m[23²³]?|g|l|s|wh?|b|v|pa|hz)"
    r"|[gt]b|[hdtk]|min|ft|in|lbs?|mi|mp[gh]|ppm|pcs|sq ?ft|eur|usd|gbp|chf|jpy|cny|inr|cad|aud"
    r"|(unit|euro|dollar|pound|year|month|day|hour|minute|second|count|piece|percent|point)s?",
    re.IGNORECASE,
)


class HeaderCandidate(NamedTuple):
    """A row that may be the header. The greater of two candidates is the more likely."""

    has_required_columns: bool
    partial_match_count: int
    spans_data: bool  # at least as wide as the rows below
    negated_index: int
    width: int

    @property
    def row_index(self) -> int:
        """The index among the searched rows."""
        return -self.negated_index


def make_empty_file_error(title: str) -> InputError:
    """Return the error for a file without a header."""
    return InputError(f"{title} is empty. Pass a table with a header and at least one row.")


def measure_width(row: TextRow) -> int:
    """Count the cells up to the last one that is not blank."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def find_header(rows: Sequence[TextRow], required: RequiredColumns) -> HeaderCandidate | None:
    """Return the first row that has the required columns, or else the best candidate."""
    name_sets = [set(map(normalize_name, names)) for names in required]
    widths = [measure_width(row) for row in rows]
    best = None
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if not width:
            continue
        cells = set(map(normalize_name, row))
        is_complete = any(names <= cells for names in name_sets if names)
        match_count = max((len(names & cells) for names in name_sets if not is_complete), default=0)
        widths_below = list(filter(None, widths[index + 1 :]))[:_WIDTH_PROBE_ROWS]
        spans_data = width > 1 and width >= median_high(widths_below or [0])
        candidate = HeaderCandidate(is_complete, match_count, spans_data, -index, width)
        best = max(best or candidate, candidate)
        if is_complete and spans_data:
            break
    return best


def is_units_row(row: TextRow, rows_below: Sequence[TextRow]) -> bool:
    """Return whether `row` has units in the columns where `rows_below` have numbers."""
    if any(map(_is_number, row)):
        return False
    probe = rows_below[:_NUMBER_PROBE_ROWS]
    cells = [
        cell.strip()
        for index, cell in enumerate(row)
        if cell.strip().lower() not in MISSING_MARKERS
        and any(_is_number(other[index]) for other in probe if index < len(other))
    ]
    unit_count = sum(bool(_UNIT_PATTERN.fullmatch(cell)) for cell in cells)
    return unit_count > 0 and 2 * unit_count >= len(cells)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER_PATTERN.fullmatch(cell.strip()))
