"""Views of a parsed column: its value, a calendar component, or its words."""

import calendar
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from offby.array_types import IntegerArray
from offby.io.parsing.columns import ColumnParser, convert_to_numeric
from offby.io.parsing.dates import remove_offsets
from offby.io.parsing.labels import factorize_labels

Component = Literal["value", "month", "weekday", "hour", "words"]
CALENDAR_COMPONENTS: tuple[Component, ...] = ("month", "weekday", "hour")
_SECONDS_PER_DAY = 86_400
# The range of datetime: the years 1 to 9999.
_MIN_EPOCH_SECONDS, _MAX_EPOCH_SECONDS = -62_135_596_800, 253_402_300_799


@dataclass(frozen=True)
class ColumnView:
    """One component of one column."""

    parser: ColumnParser
    component: Component = "value"

    @property
    def column(self) -> str:
        """The column's name."""
        return self.parser.column

    @property
    def is_time(self) -> bool:
        """Whether the values are days since 1970."""
        return self.parser.kind == "date" and self.component == "value"

    def format_value(self, value: float) -> str:
        """Format one numeric value of this view, to 12 significant digits or to the second."""
        if self.is_time:
            seconds = round(value * _SECONDS_PER_DAY)
            seconds = min(max(seconds, _MIN_EPOCH_SECONDS), _MAX_EPOCH_SECONDS)
            return str(datetime(1970, 1, 1) + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
        if self.component == "month":
            return calendar.month_name[int(value)]
        if self.component == "weekday":
            return calendar.day_name[int(value) - 1]
        return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"


class ParsedFrame:
    """A frame with a cache of its parsed columns."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self._cache: dict[tuple[ColumnParser, bool], pl.Series] = {}
        self._labels: dict[str, tuple[IntegerArray, pl.Series]] = {}

    def factorize_labels(self, column: str) -> tuple[IntegerArray, pl.Series]:
        """Return each row's index into the labels of the distinct cells, and those labels."""
        if column not in self._labels:
            self._labels[column] = factorize_labels(self.frame[column])
        return self._labels[column]

    def parse_column(self, parser: ColumnParser, *, is_local: bool = False) -> pl.Series:
        """Return a column as floats, datetimes or labels. `is_local` ignores UTC offsets."""
        if (key := (parser, is_local)) not in self._cache:
            if parser.kind == "label":
                indices, labels = self.factorize_labels(parser.column)
                self._cache[key] = labels.gather(indices)
            elif is_local:
                self._cache[key] = self._parse_local_times(parser)
            else:
                self._cache[key] = parser.parse_column(self.frame)
        return self._cache[key]

    def get_values(self, view: ColumnView) -> pl.Series:
        """Return a view's values as floats or labels."""
        if view.component in CALENDAR_COMPONENTS:
            local_times = self.parse_column(view.parser, is_local=True)
            component: pl.Series = getattr(local_times.dt, view.component)()
            return component.cast(pl.Float64)
        return convert_to_numeric(self.parse_column(view.parser))

    def filter_rows(self, mask: pl.Series) -> "ParsedFrame":
        """Select rows, keeping the cache."""
        filtered = ParsedFrame(self.frame.filter(mask))
        filtered._cache = {key: values.filter(mask) for key, values in self._cache.items()}
        return filtered

    def _parse_local_times(self, parser: ColumnParser) -> pl.Series:
        cells = self.frame[parser.column]
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            texts = cells.cast(pl.String)
            if not (local_texts := remove_offsets(texts)).equals(texts):
                return parser.parse_column(local_texts.to_frame())
        return self.parse_column(parser)  # a Datetime column has its own time zone
