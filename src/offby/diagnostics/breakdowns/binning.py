"""Group keys for `by`, in which a number with many values is replaced by its decile."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from offby.aggregation.value_sample import ValueSampleAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.execution.sources import BatchSource
from offby.factorization import assign_bins
from offby.formatting import format_number
from offby.io.parsing.columns import ColumnParser, ParseOptions
from offby.io.parsing.identifiers import ID_NAME_PATTERN
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import parse_group_keys

BIN_COUNT = 10
MAX_UNBINNED_VALUE_COUNT = 40
# Integers may be codes, such as shop numbers, so they are binned only if the groups would be tiny.
MIN_ROWS_PER_INTEGER = 10
_UNPARSED_LABEL = "(not a number)"


@dataclass(frozen=True)
class Binning:
    """The ranges of a numeric column. Each includes its lower edge."""

    parser: ColumnParser
    edges: tuple[float, ...]

    def assign_labels(self, frame: pl.DataFrame) -> pl.Series:
        """Return each row's range, as an enum in ascending order. A missing value stays null."""
        texts = [format_number(edge, 15) for edge in self.edges]
        labels = [f"under {texts[0]}", *map(" to ".join, pairwise(texts)), f"{texts[-1]} or more"]
        levels = pl.Series(self.parser.column, [*labels, _UNPARSED_LABEL])
        values = self.parser.parse_column(frame)
        codes = pl.Series(assign_bins(np.array(self.edges), values.to_numpy()))
        codes = codes.set(values.is_null(), None)
        codes = codes.scatter(self.parser.find_unparsed_rows(frame, values), len(labels))
        return levels.cast(pl.Enum(levels)).gather(codes)


def select_binned_keys(
    columns: Sequence[str], binnings: Sequence[Binning], batch: Batch
) -> pl.DataFrame:
    """Parse `columns` of `batch` as group keys, with ranges for the columns of `binnings`."""
    binned = {each.parser.column: each.assign_labels(batch.frame) for each in binnings}
    return pl.DataFrame(
        [
            binned[name] if name in binned else parse_group_keys(batch.frame[name])
            for name in columns
        ]
    )


def infer_binning(cells: pl.Series, options: ParseOptions, source: BatchSource) -> Binning | None:
    """Return the ranges for the column of `source` that `cells` sample, if it needs any.

    The result depends only on the values in `source`, not on their order.
    """
    parser = infer_column_parser(cells, options)
    if parser.kind != "number" or parser.ambiguity or ID_NAME_PATTERN.search(cells.name):
        return None
    distinct = ValueSampleAccumulator(cells.name)
    source.accumulate(distinct, [cells.name])
    values = parser.parse_column(distinct.collect_rows().frame).drop_nulls().to_numpy()
    are_codes = distinct.rows_per_value >= MIN_ROWS_PER_INTEGER and (values % 1 == 0).all()
    if are_codes or len(np.unique(values)) <= MAX_UNBINNED_VALUE_COUNT:
        return None
    return Binning(parser, _choose_edges(values))


def _choose_edges(values: FloatArray) -> tuple[float, ...]:
    """Return the deciles above the minimum, each rounded to a fifth of the gap to its neighbors."""
    quantiles = np.quantile(values, np.linspace(0, 1, BIN_COUNT + 1), method="lower")
    # If one value is the minimum for most rows, the next value makes it a range of its own.
    inner = np.unique(np.maximum(quantiles[1:-1], values[values > quantiles[0]].min()))
    gaps = np.diff([quantiles[0], *inner, math.inf])
    digits = np.ceil(-np.log10(np.minimum(gaps[:-1], gaps[1:]) / 5)).astype(int)
    return tuple(map(round, inner.tolist(), digits.tolist()))
