"""Features: a column, and how a model reads it."""

from dataclasses import dataclass
from typing import Literal, Self, cast, get_args

import polars as pl

from offby.batch import ROW_LOCATOR
from offby.errors import InputError, RowError
from offby.formatting import quote_text
from offby.io.column_names import find_matching_names
from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import convert_to_text, match_phrase, parse_labels, tokenize_labels
from offby.io.parsing.views import CALENDAR_COMPONENTS, ColumnView, ParsedFrame
from offby.io.table import Table

FeatureKind = Literal["number", "date", "boolean", "has", "category", "month", "weekday", "hour"]
FEATURE_KINDS: tuple[FeatureKind, ...] = get_args(FeatureKind)
_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}
# A column that is mostly numbers is numeric, so a typo is an error and not one more category.
_MIN_PARSED_FRACTION = 0.5


@dataclass(frozen=True)
class FeatureSpec:
    """A feature as the user wrote it: `age`, `hour:category`, `sold:month`, `notes:has=dent`."""

    column: str
    kind: FeatureKind | None = None
    phrase: str = ""

    @classmethod
    def from_text(cls, text: str, table: Table) -> Self:
        """Parse a specification. A column whose own name contains a colon takes precedence."""
        if not find_matching_names(text, table.columns):
            column, separator, phrase = text.rpartition(":has=")
            if separator and tokenize_labels(pl.Series([phrase])).list.len()[0]:
                return cls(table.resolve_column(column), "has", phrase)
            column, _, kind = text.rpartition(":")
            if column and kind in ("category", *CALENDAR_COMPONENTS):
                return cls(table.resolve_column(column), cast(FeatureKind, kind))
        return cls(table.resolve_column(text))

    def __str__(self) -> str:
        suffix = f"has={self.phrase}" if self.kind == "has" else self.kind
        return f"{self.column}:{suffix}" if suffix else self.column


@dataclass(frozen=True)
class Feature:
    """A feature whose kind has been inferred from training rows."""

    parser: ColumnParser
    kind: FeatureKind
    phrase: str = ""

    @property
    def column(self) -> str:
        """The name of its column."""
        return self.parser.column

    @property
    def name(self) -> str:
        """Its name in coefficients and findings."""
        is_derived = self.kind in ("has", *CALENDAR_COMPONENTS)
        return str(FeatureSpec(self.column, self.kind if is_derived else None, self.phrase))

    @property
    def is_categorical(self) -> bool:
        """Whether it has an effect for each level instead of a slope."""
        return self.kind in ("category", *CALENDAR_COMPONENTS)

    def extract_values(self, parsed: ParsedFrame) -> pl.Series:
        """Return labels if it is categorical, and otherwise floats. A missing value is null."""
        values = parsed.parse_column(self.parser)
        if self.parser.kind != "label":
            require_parsed(self.parser, parsed.frame, values, self.parser.kind)
        if self.kind == "has":
            return match_phrase(values, self.phrase).cast(pl.Float64)
        if self.kind == "boolean":
            booleans = values.str.to_lowercase().replace_strict(
                _BOOLEAN_VALUES, default=None, return_dtype=pl.Float64
            )
            require_parsed(self.parser, parsed.frame, booleans, "yes or no")
            return booleans
        if self.kind in ("month", "weekday", "hour"):
            return convert_to_text(parsed.get_values(ColumnView(self.parser, self.kind)))
        values = parsed.get_values(ColumnView(self.parser))
        return convert_to_text(values) if self.is_categorical else values


def infer_feature(spec: FeatureSpec, cells: pl.Series, options: ParseOptions) -> Feature:
    """Infer a feature's kind and parser from the training cells of its column."""
    label_parser = ColumnParser(spec.column, "label")
    if spec.kind == "has":
        return Feature(label_parser, "has", spec.phrase)
    parser = infer_column_parser(cells, options, min_fraction=_MIN_PARSED_FRACTION)
    if spec.kind == "category":
        frame = cells.to_frame()
        is_numeric = (
            parser.kind == "number"
            and not parser.ambiguity
            and parser.find_unparsed_rows(frame, parser.parse_column(frame)).is_empty()
        )
        return Feature(parser if is_numeric else label_parser, "category")
    if spec.kind and parser.kind != "date":
        raise InputError(
            f"The feature {quote_text(spec)} needs dates, but column {quote_text(spec.column)} "
            "holds none. Write dates as 2024-01-31."
        )
    if spec.kind or parser.kind != "label":
        return Feature(parser.require_unambiguous(), spec.kind or cast(FeatureKind, parser.kind))
    labels = parse_labels(cells).drop_nulls().unique().str.to_lowercase()
    is_boolean = len(labels) and labels.is_in(list(_BOOLEAN_VALUES)).all()
    return Feature(parser, "boolean" if is_boolean else "category")


def require_parsed(
    parser: ColumnParser, frame: pl.DataFrame, values: pl.Series, expected: str
) -> None:
    """Raise RowError at the first cell that is not missing but has no value in `values`."""
    if values.has_nulls() and len(unparsed := parser.find_unparsed_rows(frame, values)):
        column = parser.column
        raise RowError(
            frame[ROW_LOCATOR][unparsed[0]],
            f"column {quote_text(column)} holds {quote_text(frame[column][unparsed[0]])}, which "
            f"is not a {expected}.\nCorrect the cell, or empty it to mark it as missing. To fit "
            f"the column as labels, use the feature {column}:category.",
        )
