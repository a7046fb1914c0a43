"""Discretize each column once, so that the search works on bin totals."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from offby.array_types import FloatArray, IntegerArray
from offby.factorization import assign_bins
from offby.io.parsing.labels import tokenize_labels
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.slices.predicates import Condition, ContainsPhrase, InRange, IsIn, IsMissing

MIN_BIN_ROWS = 3
MAX_LEVELS = 32  # a numeric column with at most this many distinct values gets a bin for each
MAX_LABELS = 2000
# These two limits bound the time and memory of the phrase index of one column.
_MAX_PHRASES = 20_000
_MAX_TEXT_BYTES = 2_400_000
# Bins are narrower in the tails, where rare causes are common.
_TAIL_QUANTILES = np.array([0.002, 0.005, 0.995, 0.998])
_MIN_QUANTILE_BINS, _MAX_QUANTILE_BINS, _ROWS_PER_QUANTILE_BIN = 24, 96, 20
_STOP_WORDS = (
    "a an and are as at be but by for from had has have i in is it its of on or the this to was "
    "with"
)


@dataclass(frozen=True, eq=False)
class NumberBins:
    """Ascending ranges of a numeric view, followed by a bin for missing values."""

    view: ColumnView
    edges: FloatArray
    medians: FloatArray
    levels: tuple[float, ...]
    is_integer: bool

    @property
    def bin_count(self) -> int:
        """The number of bins."""
        return len(self.edges) + 2

    def compute_codes(self, frame: ParsedFrame) -> IntegerArray:
        """Return each row's bin index."""
        values = frame.get_values(self.view).to_numpy()
        codes = assign_bins(self.edges, values)
        codes[np.isnan(values)] = self.bin_count - 1
        return codes

    def create_condition(self, start: int, stop: int) -> Condition:
        """Return the condition that selects the bins in [start, stop)."""
        if start == self.bin_count - 1:
            return IsMissing(self.view)
        bounds = [-math.inf, *self.edges.tolist(), math.inf]
        return InRange(self.view, bounds[start], bounds[stop], self.levels, self.is_integer)


@dataclass(frozen=True, eq=False)
class LabelBins:
    """The most frequent labels, followed by a bin for all others and one for missing values."""

    view: ColumnView
    labels: list[str]

    @property
    def bin_count(self) -> int:
        """The number of bins."""
        return len(self.labels) + 2

    def compute_codes(self, frame: ParsedFrame) -> IntegerArray:
        """Return each row's bin index."""
        indices, labels = frame.factorize_labels(self.view.column)
        codes = labels.cast(pl.Enum(self.labels), strict=False).to_physical().cast(pl.Int64)
        return (codes.fill_null(len(self.labels)) + labels.is_null()).to_numpy().take(indices)

    def create_condition(self, start: int, stop: int) -> Condition:
        """Return the condition that selects the bins in [start, stop)."""
        if start == self.bin_count - 1:
            return IsMissing(self.view)
        return IsIn(self.view, tuple(self.labels[start:stop]))


@dataclass(frozen=True, eq=False)
class PhraseBins:
    """Overlapping bins: the row `row_indices[i]` contains `phrases[phrase_indices[i]]`."""

    view: ColumnView
    phrases: list[str]
    row_indices: IntegerArray
    phrase_indices: IntegerArray

    @property
    def bin_count(self) -> int:
        """The number of bins."""
        return len(self.phrases)

    def create_condition(self, start: int, stop: int) -> Condition:
        """Return the condition that selects the bin `start`."""
        return ContainsPhrase(self.view, self.phrases[start])


DisjointBins = NumberBins | LabelBins
Bins = DisjointBins | PhraseBins


def create_bins(view: ColumnView, frame: ParsedFrame) -> Bins | None:
    """Return the bins of `view`, or None if it cannot separate any rows from the others."""
    values = frame.get_values(view)
    if view.component == "words":
        return _create_phrase_bins(view, values)
    if view.parser.kind == "label":
        return _create_label_bins(view, values)
    return _create_number_bins(view, values.to_numpy())


def choose_round_numbers(low: FloatArray, high: FloatArray) -> FloatArray:
    """Return a number with few significant digits in each interval (low, high].

    >>> choose_round_numbers(np.array([0.123, 1480.0]), np.array([0.231, 1512.0])).tolist()
    [0.2, 1500.0]
    """
    best = high
    with np.errstate(all="ignore"):
        min_exponent = np.floor(np.log10(high - low))
        for exponent in (min_exponent, min_exponent + 1, min_exponent + 2):
            # Negative powers of ten are inexact, so divide by a positive power instead.
            multiplier, divisor = 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)
            rounded = np.floor(high * divisor / multiplier) * multiplier / divisor
            best = np.where((low < rounded) & (rounded <= high), rounded, best)
    return best + 0.0  # converts -0.0 to 0.0


def _create_label_bins(view: ColumnView, values: pl.Series) -> LabelBins | None:
    counts = values.drop_nulls().alias("label").value_counts()
    counts = counts.filter(pl.col("count") >= MIN_BIN_ROWS)
    counts = counts.sort("count", "label", descending=[True, False]).head(MAX_LABELS)
    if counts.height and counts["count"][0] == len(values):
        return None
    if not counts.height and not values.has_nulls():
        return None
    return LabelBins(view, counts["label"].to_list())


def _create_number_bins(view: ColumnView, values: FloatArray) -> NumberBins | None:
    ordered = np.sort(values[~np.isnan(values)])
    distinct = ordered[ordered > np.append(-np.inf, ordered[:-1])]
    if not len(ordered) or (len(distinct) == 1 and len(ordered) == len(values)):
        return None
    has_levels = len(distinct) <= MAX_LEVELS
    edges = distinct[1:] if has_levels else _compute_quantile_edges(ordered, distinct)
    starts = np.append(0, ordered.searchsorted(edges))
    return NumberBins(
        view,
        edges,
        medians=ordered[(starts + np.append(starts[1:], len(ordered))) // 2],
        levels=tuple(distinct.tolist()) if has_levels else (),
        is_integer=bool((distinct == np.floor(distinct)).all()),
    )


def _compute_quantile_edges(ordered: FloatArray, distinct: FloatArray) -> FloatArray:
    """Return round numbers within 0.1% of the rows of each quantile of the sorted `ordered`."""
    last = len(ordered) - 1
    count = np.clip(len(ordered) // _ROWS_PER_QUANTILE_BIN, _MIN_QUANTILE_BINS, _MAX_QUANTILE_BINS)
    quantiles = np.append(np.arange(1, count) / count, _TAIL_QUANTILES)
    ranks, tolerance = (quantiles * last).astype(int), len(ordered) // 1000 + 1
    low = ordered[np.maximum(ranks - tolerance, 0)]
    high = ordered[np.minimum(ranks + tolerance, last)]
    # A heavily tied value gets a bin of its own. So does 0, the usual fill value for nulls.
    tied = low[low == high]
    if np.count_nonzero(ordered == 0) >= MIN_BIN_ROWS:
        tied = np.append(tied, 0.0)
    successors = distinct[np.minimum(distinct.searchsorted(tied) + 1, len(distinct) - 1)]
    edges = np.unique(np.concatenate([choose_round_numbers(low, high), tied, successors]))
    return edges[np.diff(ordered.searchsorted(edges), prepend=0) > 0]


def _create_phrase_bins(view: ColumnView, labels: pl.Series) -> PhraseBins | None:
    """Index the last rows that fit in `_MAX_TEXT_BYTES`, since the worst rows come last."""
    is_indexed = labels.str.len_bytes().fill_null(0).cum_sum(reverse=True) <= _MAX_TEXT_BYTES
    indexed = pl.DataFrame({"text": labels}).with_row_index("row").filter(is_indexed)
    texts = indexed.group_by("text", maintain_order=True).agg("row")
    phrase, row_count = pl.col("phrase"), pl.col("row_count")
    postings = (
        _extract_phrases(texts["text"])
        .with_columns(row_count=pl.lit(texts["row"].list.len()).gather("text_index"))
        .group_by(phrase)
        .agg("text_index", row_count.sum())
        .filter(row_count >= MIN_BIN_ROWS, row_count < len(labels))
        .sort(row_count, phrase, descending=True)
        .head(_MAX_PHRASES)
        # Of phrases that match the same rows, prefer a single word, and then the longest.
        .sort(~phrase.str.contains(" "), phrase.str.len_chars(), phrase, descending=True)
        .unique("text_index", keep="first", maintain_order=True)
        .collect()
    )
    if postings.is_empty():
        return None
    entries = postings.select("text_index").with_row_index("phrase_index").explode("text_index")
    entries = entries.with_columns(texts["row"].gather(entries["text_index"])).explode("row")
    return PhraseBins(
        view,
        postings["phrase"].to_list(),
        row_indices=entries["row"].to_numpy().astype(np.intp),
        phrase_indices=entries["phrase_index"].to_numpy().astype(np.intp),
    )


def _extract_phrases(texts: pl.Series) -> pl.LazyFrame:
    """Return the distinct unigrams and bigrams of each text, except those of only stop words."""
    tokens = tokenize_labels(texts).to_frame("phrase").with_row_index("text_index")
    tokens = tokens.explode("phrase").drop_nulls()
    phrase, text_index = pl.col("phrase"), pl.col("text_index")
    is_content = ~phrase.is_in(_STOP_WORDS.split())
    has_bigram = pl.when(text_index == text_index.shift(-1), is_content | is_content.shift(-1))
    bigrams = tokens.select(text_index, phrase=has_bigram.then(phrase + " " + phrase.shift(-1)))
    unigrams = tokens.filter(is_content)
    return pl.concat([unigrams, bigrams.drop_nulls()]).lazy().unique(maintain_order=True)
