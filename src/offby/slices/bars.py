"""Error statistics inside and outside a segment, or along a pattern's column."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.slices.binning import DisjointBins, LabelBins
from offby.slices.predicates import Condition, InRange, IsIn, Predicate
from offby.slices.results import Bar
from offby.slices.totals import Totals

_MAX_LABEL_BARS, _MAX_RANGE_BARS = 24, 12


def select_bar_bins(
    bins: DisjointBins, codes: IntegerArray, errors: FloatArray, marked: Sequence[Condition]
) -> DisjointBins:
    """Reduce `bins` to a chart's worth, without merging across the `marked` conditions."""
    if isinstance(bins, LabelBins):
        counts = np.bincount(codes, minlength=bins.bin_count)[:-2]
        scores = np.abs(np.bincount(codes, errors, bins.bin_count)[:-2]) / np.sqrt(counts)
        labels = [label for each in marked if isinstance(each, IsIn) for label in each.labels]
        labels += [bins.labels[code] for code in np.argsort(-scores, kind="stable")]
        return replace(bins, labels=list(dict.fromkeys(labels))[:_MAX_LABEL_BARS])
    step = 1 if bins.levels else math.ceil(bins.bin_count / _MAX_RANGE_BARS)
    bounds = [x for each in marked if isinstance(each, InRange) for x in (each.low, each.high)]
    edges = np.union1d(bins.edges[step - 1 :: step], bounds)
    return replace(bins, edges=edges[np.isfinite(edges)])


def build_pattern_bars(
    bins: DisjointBins, totals: Sequence[Totals], marked: Sequence[Condition]
) -> tuple[Bar, ...]:
    """Build a bar for each bin that has rows: ranges in order, and labels by mean error."""
    codes = [code for code in range(bins.bin_count) if totals[code].row_count]
    if isinstance(bins, LabelBins):
        codes = [code for code in codes if code != len(bins.labels)]  # all other labels
        codes.sort(key=lambda code: totals[code].outcome / totals[code].weight)
    conditions = {code: bins.create_condition(code, code + 1) for code in codes}
    return tuple(
        _build_bar(totals[code], Predicate((each,)), marked=any(_implies(each, m) for m in marked))
        for code, each in conditions.items()
    )


def build_segment_bars(predicate: Predicate, inside: Totals, outside: Totals) -> tuple[Bar, ...]:
    """Build one bar for the rows that match `predicate`, and one for all other rows."""
    return _build_bar(inside, predicate, marked=True), _build_bar(outside, None, marked=False)


def _build_bar(totals: Totals, predicate: Predicate | None, *, marked: bool) -> Bar:
    weight = totals.weight or math.inf
    bias, mae = totals.outcome / weight, totals.absolute_outcome / weight
    return Bar(int(totals.row_count), bias, mae, marked, predicate)


def _implies(narrow: Condition, wide: Condition) -> bool:
    if isinstance(narrow, InRange) and isinstance(wide, InRange):
        return wide.low <= narrow.low and narrow.high <= wide.high
    if isinstance(narrow, IsIn) and isinstance(wide, IsIn):
        return set(narrow.labels) <= set(wide.labels)
    return narrow == wide
