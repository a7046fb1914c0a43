"""Select the columns to search, and the views of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from offby.batch import Batch
from offby.io.column_names import CONVENTIONAL_PAIRS
from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.identifiers import (
    has_unique_values,
    is_identifier,
    is_integer_valued,
)
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import is_free_text
from offby.io.parsing.views import CALENDAR_COMPONENTS, ColumnView, ParsedFrame
from offby.roles import ColumnRoles
from offby.slices.binning import MAX_LABELS, MAX_LEVELS
from offby.slices.derived_columns import find_derived_columns
from offby.slices.results import ExclusionReason
from offby.statistics.leakage import Leak, find_leaks

_INTERVAL_BOUND_PATTERN = re.compile(r"(.+)-(?:lo|hi)-\d+(?:\.\d+)?")  # MODEL-lo-80, MODEL-hi-80
_MIN_ROWS_PER_CODE = 10
# A column that equals the actual value less often is usually a part of it, or an earlier reading.
_MIN_EXCLUDED_LEAK_FRACTION = 0.25


@dataclass(frozen=True)
class Screening:
    """The views to search, the excluded columns, and likely leaks."""

    views: list[ColumnView]
    code_views: list[ColumnView]  # integer columns as labels, since they may be category codes
    record_parsers: list[ColumnParser]  # of the columns on which duplicate records agree
    exclusions: dict[str, ExclusionReason]
    leaks: list[Leak]


def screen_columns(
    frame: ParsedFrame,
    columns: Sequence[str],
    roles: ColumnRoles,
    options: ParseOptions,
    *,
    row_count: int,
) -> Screening:
    """Infer the type of `columns`, and exclude identifiers, leaks and other predictions.

    `frame` holds rows of a table of `row_count` rows.
    """
    rows = Batch(frame.frame)
    parsers = {
        name: infer_column_parser(rows.frame[name], options)
        for name in columns
        if name != roles.group and not rows.frame[name].dtype.is_nested()
    }
    values = {name: frame.parse_column(parser) for name, parser in parsers.items()}
    unique = {name for name in parsers if has_unique_values(values[name])}
    exclusions: dict[str, ExclusionReason] = {}
    bounds = filter(None, map(_INTERVAL_BOUND_PATTERN.fullmatch, parsers))
    predictions = {name for match in bounds for name in (match[0], match[1])}
    predictions |= {predicted for _, predicted in CONVENTIONAL_PAIRS}
    for name, parser in parsers.items():
        if name in predictions:
            exclusions[name] = "prediction"
        elif parser.kind == "date" and parser.ambiguity:
            exclusions[name] = "ambiguous_date"
        elif name in unique and name != roles.time and is_identifier(values[name], row_count):
            exclusions[name] = "identifier"
    numbers = {
        name: values[name].to_numpy()
        for name, parser in parsers.items()
        if parser.kind == "number" and name not in exclusions
    }
    for name in find_derived_columns(rows.actual, rows.predicted, numbers):
        exclusions[name] = "derived"
        del numbers[name]
    leaks = find_leaks(rows.actual, numbers, roles.actual)
    for leak in leaks:
        if leak.match_fraction >= _MIN_EXCLUDED_LEAK_FRACTION:
            exclusions |= dict.fromkeys(leak.columns, "leak")
    included = [parser for name, parser in parsers.items() if name not in exclusions]
    code_views = [
        ColumnView(ColumnParser(parser.column, "label"))
        for parser in included
        if parser.kind == "number"
        and parser.column != roles.time
        and _is_category_code(values[parser.column])
    ]
    return Screening(
        views=[view for parser in included for view in _list_views(parser, values[parser.column])],
        code_views=code_views,
        record_parsers=[parser for parser in included if parser.column not in unique],
        exclusions={name: exclusions[name] for name in parsers if name in exclusions},
        leaks=leaks,
    )


def _is_category_code(numbers: pl.Series) -> bool:
    """Return whether `numbers` are repeated integers, with too many levels for a bin each."""
    max_level_count = min(MAX_LABELS, len(numbers) / _MIN_ROWS_PER_CODE)
    return is_integer_valued(numbers) and MAX_LEVELS < numbers.n_unique() <= max_level_count


def _list_views(parser: ColumnParser, values: pl.Series) -> list[ColumnView]:
    views = [ColumnView(parser)]
    if parser.kind == "date":
        views += [ColumnView(parser, component) for component in CALENDAR_COMPONENTS]
    elif parser.kind == "label" and is_free_text(values) and values.head(5000).n_unique() > 2:
        views.append(ColumnView(parser, "words"))
    return views
