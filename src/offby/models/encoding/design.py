"""The layout of a model's parameter vector, and the design matrix that fits it.

Parameter 0 is the constant. A numeric term has two parameters: its slope, and the value that it
adds when missing. A categorical term has one for each level, and a last one for unseen levels.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.grouped import compute_key_order
from offby.array_types import BooleanArray, FloatArray, IntegerArray, NumericArray
from offby.batch import RESERVED_PREFIX, ROW_LOCATOR, Batch
from offby.errors import InputError
from offby.formatting import quote_text
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.views import ParsedFrame
from offby.models.encoding.features import Feature
from offby.subsampling import make_stride_slice

# The cost of a QR factorization grows with the square of the column count.
MAX_LEVELS = 500
MAX_COEFFICIENTS = 5000
MISSING_LEVEL = ""  # parsed labels are never empty, so no real level collides with it
CONSTANT_TERM = -1  # the term index of the constant column
_MAX_BLOCK_CELLS = 1 << 21  # 16 MB of design matrix at a time
# Values whose median exceeds this many interquartile ranges lose digits to their offset.
_MIN_OFFSET_RATIO = 16

_CELL, _COUNT = RESERVED_PREFIX + "cell", RESERVED_PREFIX + "count"

# One array per term: centered floats with NaN where missing, or level codes.
EncodedColumns = list[NumericArray]


@dataclass(frozen=True)
class Term:
    """A feature with its training statistics: its levels (most frequent last), or its center."""

    feature: Feature
    levels: tuple[str, ...] = ()
    center: float = 0.0
    has_missing_indicator: bool = False  # whether a numeric feature is missing in a training row

    @property
    def parameter_count(self) -> int:
        """The number of parameters that it occupies."""
        return len(self.levels) + 1 if self.feature.is_categorical else 2

    def encode_column(self, parsed: ParsedFrame) -> NumericArray:
        """Return its entry of `EncodedColumns`. An unseen level has the code `len(levels)`."""
        if not self.feature.is_categorical:
            values = self.feature.extract_values(parsed).to_numpy()
            return values - self.center if self.center else values
        cells = parsed.frame[self.feature.column]
        # Parsing does not change a cell that already equals a level.
        is_label = self.feature.parser.kind == "label" and cells.dtype == pl.String
        if not is_label or (levels := self._cast_to_levels(cells)).has_nulls():
            levels = self._cast_to_levels(self.feature.extract_values(parsed))
        return levels.to_physical().cast(pl.Int64).fill_null(len(self.levels)).to_numpy()

    def _cast_to_levels(self, labels: pl.Series) -> pl.Series:
        return labels.fill_null(MISSING_LEVEL).cast(pl.Enum(self.levels), strict=False)


@dataclass(frozen=True, eq=False)
class Design:
    """The terms of a model."""

    terms: tuple[Term, ...]
    has_intercept: bool

    @cached_property
    def offsets(self) -> list[int]:
        """The index of each term's first parameter, followed by the parameter count."""
        counts: list[int] = np.cumsum([1, *(term.parameter_count for term in self.terms)]).tolist()
        return counts

    @property
    def parameter_count(self) -> int:
        """The length of the parameter vector."""
        return self.offsets[-1]

    @cached_property
    def spans(self) -> list[tuple[Term, int, int]]:
        """Each term with the start and stop index of its parameters."""
        return list(zip(self.terms, self.offsets[:-1], self.offsets[1:], strict=True))

    @cached_property
    def column_parameters(self) -> IntegerArray:
        """The parameter index of each matrix column. Training rows cannot inform the others."""
        is_column = np.ones(self.parameter_count, dtype=bool)
        for term, _, stop in self.spans:
            is_column[stop - 1] = term.has_missing_indicator
        return np.flatnonzero(is_column)

    @property
    def column_count(self) -> int:
        """The width of the design matrix."""
        return len(self.column_parameters)

    @cached_property
    def column_terms(self) -> IntegerArray:
        """The term index of each matrix column, with `CONSTANT_TERM` for the first."""
        return np.searchsorted(self.offsets, self.column_parameters, "right") - 1

    @cached_property
    def centers(self) -> FloatArray:
        """For each parameter, the value that was subtracted from its column."""
        centers = np.zeros(self.parameter_count)
        centers[self.offsets[:-1]] = [term.center for term in self.terms]
        return centers

    def encode_columns(self, frame: pl.DataFrame) -> EncodedColumns:
        """Parse and encode every feature."""
        parsed = ParsedFrame(frame)
        return [term.encode_column(parsed) for term in self.terms]

    def encode_batch(self, batch: Batch) -> EncodedColumns:
        """Return `encode_columns` of a batch, which is computed once."""
        return batch.memoize(self, lambda: self.encode_columns(batch.frame))

    def build_matrix(
        self, encoded: EncodedColumns, rows: IntegerArray, extra_columns: int = 0
    ) -> FloatArray:
        """Return the column-major design matrix of `rows`, with `extra_columns` zero columns."""
        transposed = np.zeros((self.column_count + extra_columns, len(rows)))
        transposed[0], start = 1.0, 1
        for term, values in zip(self.terms, encoded, strict=True):
            if term.feature.is_categorical:
                codes = values[rows]
                known = np.flatnonzero(codes < len(term.levels))
                transposed[start + codes[known], known] = 1.0
            else:
                np.take(values, rows, out=transposed[start], mode="clip")
                if (is_missing := np.isnan(transposed[start])).any():
                    transposed[start, is_missing] = 0.0
                    if term.has_missing_indicator:
                        transposed[start + 1] = is_missing
            start += term.parameter_count - 1 + term.has_missing_indicator
        return transposed.T

    def iter_blocks(self, rows: IntegerArray) -> Iterator[IntegerArray]:
        """Yield `rows` in blocks whose design matrix stays small."""
        block_size = max(8 * self.column_count, _MAX_BLOCK_CELLS // self.column_count)
        for start in range(0, len(rows), block_size):
            yield rows[start : start + block_size]

    def expand_coefficients(
        self, coefficients: FloatArray, column_sums: FloatArray, is_nonzero: BooleanArray
    ) -> FloatArray:
        """Return the parameter vector, with the mean effect for what training did not observe.

        `column_sums` is the weighted sum of each matrix column over the training rows.
        """
        parameters, sums, is_observed = np.zeros((3, self.parameter_count))
        parameters[self.column_parameters] = coefficients
        sums[self.column_parameters] = column_sums
        is_observed[self.column_parameters] = is_nonzero
        total_weight = column_sums[0]
        for term, start, stop in self.spans:
            span = slice(start, stop)
            if term.feature.is_categorical:
                mean_effect = parameters[span] @ sums[span] / total_weight
                parameters[span] = np.where(is_observed[span], parameters[span], mean_effect)
            elif not is_observed[stop - 1]:
                parameters[stop - 1] = parameters[start] * sums[start] / total_weight
        return np.asarray(parameters)


class CategoryCounter:
    """Counts each categorical feature's levels, and each numeric feature's missing values."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.counts: list[Counter[str]] = [Counter() for _ in features]

    def create_empty(self) -> Self:
        """Return a counter of the same features with no rows."""
        return type(self)(self.features)

    def update(self, batch: Batch) -> None:
        """Count the rows of a batch. Counting stops once a feature exceeds `MAX_LEVELS`."""
        parsed = ParsedFrame(batch.frame)
        for feature, counts in zip(self.features, self.counts, strict=True):
            if not feature.is_categorical:
                counts[MISSING_LEVEL] += feature.extract_values(parsed).null_count()
            elif len(counts) <= MAX_LEVELS:
                counts.update(dict(_count_levels(feature, batch).head(MAX_LEVELS + 1).iter_rows()))

    def merge(self, other: Self) -> None:
        """Add the counts of other rows."""
        for counts, other_counts in zip(self.counts, other.counts, strict=True):
            counts.update(other_counts if len(counts) <= MAX_LEVELS else ())


def _count_levels(feature: Feature, batch: Batch) -> pl.DataFrame:
    """Return each level with its row count. Each distinct cell is parsed once."""
    cells = batch.frame[feature.column]
    cells = (
        cells if cells.dtype.is_temporal() or cells.dtype.is_numeric() else convert_to_text(cells)
    )
    distinct = (
        pl.DataFrame([cells.alias(_CELL), batch.frame[ROW_LOCATOR]])
        .group_by(_CELL)
        .agg(pl.col(ROW_LOCATOR).min(), pl.len().alias(_COUNT))
        .sort(ROW_LOCATOR)
        .rename({_CELL: feature.column})
    )
    levels = feature.extract_values(ParsedFrame(distinct)).fill_null(MISSING_LEVEL).alias("level")
    return pl.DataFrame([levels, distinct[_COUNT]]).group_by("level").sum()


def build_design(
    counter: CategoryCounter, sample: Batch, *, has_intercept: bool, skip_oversized: bool
) -> Design:
    """Build the design. `skip_oversized` omits features over `MAX_LEVELS` instead of raising."""
    parsed, terms = ParsedFrame(sample.frame), []
    for feature, counts in zip(counter.features, counter.counts, strict=True):
        if not feature.is_categorical:
            values = feature.extract_values(parsed).drop_nulls().to_numpy()
            center = choose_center(values) if has_intercept else 0
            terms.append(Term(feature, (), center, counts[MISSING_LEVEL] > 0))
        elif len(counts) <= MAX_LEVELS:
            labels = pl.Series(list(counts), dtype=pl.String)
            levels = labels.gather(compute_key_order(labels.to_frame())).to_list()
            reference_level = max(levels, key=counts.__getitem__, default=MISSING_LEVEL)
            terms.append(Term(feature, tuple(sorted(levels, key=reference_level.__eq__))))
        elif not skip_oversized:
            raise InputError(
                f"The feature {quote_text(feature.name)} has more than {MAX_LEVELS} levels, which "
                f"is the limit. Merge levels, or fit one word with {feature.column}:has=WORD."
            )
    design = Design(tuple(terms), has_intercept)
    if design.column_count > MAX_COEFFICIENTS:
        raise InputError(
            f"The features need {design.column_count:,} coefficients, and the limit is "
            f"{MAX_COEFFICIENTS:,}. Use fewer features, or categories with fewer levels."
        )
    return design


def choose_center(values: FloatArray) -> float:
    """Return the median if `values` lie far from zero, where subtracting it is exact; else 0."""
    ordered = np.sort(values[make_stride_slice(len(values), 1000)])
    if not len(ordered):
        return 0.0
    lower, median, upper = (float(ordered[len(ordered) * quartile // 4]) for quartile in (1, 2, 3))
    return median if abs(median) > _MIN_OFFSET_RATIO * (upper - lower) else 0.0
