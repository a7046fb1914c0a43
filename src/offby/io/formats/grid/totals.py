"""Exclude the rows of a text file or worksheet that are totals of other rows, or ask about them.

A row may be a total if its label says so, or if its numbers are the sums of the rows above. By
default only the last rows are excluded, and only if both hold. Any other candidate raises.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import ROW_LOCATOR
from offby.errors import RowError, format_option
from offby.formatting import quote_text
from offby.io.formats.grid.total_labels import (
    FORMULA_LABEL,
    TOTAL_LABEL,
    LabelKind,
    classify_labels,
)

_MAX_TAIL_ROWS = 1000
# After a total the search restarts in a small window, so that its cost is linear in the rows.
_MIN_WINDOW_ROWS = 256
# 3 = 1 + 2 is a coincidence. A sum without a label needs this many non-zero terms, and this many
# terms and significant digits together.
_MIN_UNLABELLED_TERMS, _MIN_UNLABELLED_EVIDENCE = 3, 8


class _Sums(NamedTuple):
    """Statistics of data rows: for each column, or for the first column."""

    totals: FloatArray
    value_counts: IntegerArray
    nonzero_count: int = 0
    max_magnitude: float = 0.0

    @classmethod
    def from_columns(cls, columns: Iterable[FloatArray]) -> "_Sums":
        """Summarize the finite values of `columns`."""
        finite = [c if np.isfinite(c.sum()) else c[np.isfinite(c)] for c in columns]
        return cls(
            np.array([values.sum() for values in finite]),
            np.array([len(values) for values in finite]),
            int(np.count_nonzero(finite[0] != 0)),
            max(finite[0].max(initial=0), -finite[0].min(initial=0)),
        )

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.totals + other.totals,
            self.value_counts + other.value_counts,
            self.nonzero_count + other.nonzero_count,
            max(self.max_magnitude, other.max_magnitude),
        )


class TotalsFilter:
    """Filters one pass over a table. With `drops_candidates`, every candidate is excluded."""

    def __init__(self, numeric_columns: Sequence[str], *, drops_candidates: bool) -> None:
        self.excluded_locators: list[int] = []
        self._columns, self._drops_candidates = numeric_columns, drops_candidates
        width = len(numeric_columns)
        self._no_rows = _Sums(np.zeros(width), np.zeros(width, np.int64))
        # The data rows so far: all, those since the last total, and those with a label.
        self._all = self._section = self._labelled = self._no_rows
        self._kind_counts = np.zeros(len(LabelKind), np.int64)
        self._first_rows: dict[int, pl.DataFrame] = {}
        self._last_total_was_unlabelled = False

    def filter_frames(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the data rows of `frames`, which may have the column `TOTAL_LABEL`."""
        tail = pl.DataFrame()
        for frame in frames:
            if tail.height:
                frame = pl.concat([tail, frame], how="diagonal_relaxed")
            tail_start = self._find_tail_start(frame)
            frame, tail = frame.slice(0, tail_start), frame.slice(tail_start)
            yield self._filter_frame(frame, is_tail=False)
        if tail.height:
            yield self._filter_frame(tail, is_tail=True)
        self._check_remaining_labels()

    def _find_tail_start(self, frame: pl.DataFrame) -> int:
        """Return the index of the final run of rows that have a label or no numbers."""
        if not self._columns or (
            TOTAL_LABEL not in frame and not frame[self._columns[0]].has_nulls()
        ):
            return frame.height
        rows = frame.tail(_MAX_TAIL_ROWS)
        is_data = np.any([rows[name].is_not_null().to_numpy() for name in self._columns], axis=0)
        if TOTAL_LABEL in rows:
            is_data &= (rows[TOTAL_LABEL].fill_null("") == "").to_numpy()
        return frame.height - int(np.append(is_data[::-1], True).argmax())

    @np.errstate(all="ignore")
    def _filter_frame(self, frame: pl.DataFrame, *, is_tail: bool) -> pl.DataFrame:
        columns = [frame[name].to_numpy() for name in self._columns]
        kinds = np.zeros(frame.height, np.int8)
        if has_labels := TOTAL_LABEL in frame and frame[TOTAL_LABEL].count():
            is_labelled = frame[TOTAL_LABEL].is_not_null().to_numpy()
            kinds[is_labelled] = classify_labels(frame[TOTAL_LABEL].drop_nulls()).to_numpy()
        is_data = np.ones(frame.height, np.bool_)
        if not columns:  # without numbers, only the label can decide
            is_data = kinds < LabelKind.TOTAL
            if not (self._drops_candidates or is_data.all()):
                raise _make_question(frame[int(is_data.argmin())], "may be a total of other rows")
        elif has_labels or not self._skip_rows(columns):
            for index, adds_up in self._iter_candidates(np.array(columns), kinds, is_tail=is_tail):
                if not (self._drops_candidates or (is_tail and adds_up)):
                    cause = "is the sum of rows above it" if adds_up else "may be a total"
                    raise _make_question(frame[index], cause)
                is_data[index] = False
            if has_labels:
                self._record_labels(frame, columns, np.where(is_data, kinds, LabelKind.NONE))
        if is_data.all():
            return frame
        self.excluded_locators += frame[ROW_LOCATOR].filter(~is_data).to_list()
        return frame.filter(is_data)

    def _skip_rows(self, columns: Sequence[FloatArray]) -> bool:
        """Add unlabelled rows at once, unless one is larger than all before it, as a total is."""
        sums = _Sums.from_columns(columns)
        if sums.max_magnitude > self._section.max_magnitude:
            return False
        self._add_sums(sums)
        return True

    def _add_sums(self, sums: _Sums) -> None:
        self._all, self._section = self._all.merge(sums), self._section.merge(sums)

    def _iter_candidates(
        self, values: FloatArray, kinds: IntegerArray, *, is_tail: bool
    ) -> Iterator[tuple[int, bool]]:
        """Yield the index of each candidate and whether it adds up. Add the other rows as data."""
        start, window_size = 0, len(kinds)
        while start < len(kinds):
            window = slice(start, start + window_size)
            candidate = self._find_candidate(values[:, window], kinds[window], is_tail=is_tail)
            stop = start + (candidate[0] if candidate else window_size)
            self._add_sums(_Sums.from_columns(values[:, start:stop]))
            start, window_size = stop, 2 * window_size
            if candidate:
                yield stop, candidate[1]
                self._section = self._no_rows
                self._last_total_was_unlabelled = kinds[stop] == LabelKind.NONE
                start, window_size = stop + 1, _MIN_WINDOW_ROWS

    def _find_candidate(
        self, values: FloatArray, kinds: IntegerArray, *, is_tail: bool
    ) -> tuple[int, bool] | None:
        """Return the first candidate among `values`, which has one row for each column."""
        finite = np.where(np.isfinite(values), values, 0)
        magnitudes = abs(finite[0])
        maxima = np.maximum.accumulate(np.append(self._section.max_magnitude, magnitudes[:-1]))
        indices = np.flatnonzero((magnitudes > maxima) | (kinds != LabelKind.NONE))
        rows, kinds = values[:, indices], kinds[indices]
        sums_above, terms_above = _sum_above(finite, indices), _sum_above(magnitudes > 0, indices)

        term_counts = np.zeros(len(indices), np.int64)  # of the sum that each row equals
        for sums in (self._section, self._all):
            is_sum = _match_totals(rows, sums.totals[:, None] + sums_above)
            term_counts = np.where(is_sum, sums.nonzero_count + terms_above, term_counts)
        adds_up = term_counts > np.where(kinds == LabelKind.BLANK, 1, 0)
        # In 1, 1, 2, 4, 8 each row is the sum of all before it, but a total is not added again.
        adds_up[:-1] &= ~(adds_up[1:] & (np.diff(indices) == 1) & (kinds[:-1] == LabelKind.NONE))
        is_mean = kinds == LabelKind.MEAN
        adds_up &= ~is_mean
        if is_tail and not self._kind_counts[LabelKind.MEAN]:
            counts = self._all.value_counts[:, None] + _sum_above(np.isfinite(values), indices)
            means = (self._all.totals[:, None] + sums_above) / counts
            adds_up |= (is_mean | (kinds == LabelKind.EXPLICIT)) & _match_totals(rows, means)

        sufficient_kind = LabelKind.TOTAL if self._drops_candidates else LabelKind.EXPLICIT
        for index in np.flatnonzero(adds_up | (kinds >= sufficient_kind)):
            if kinds[index] or self._is_significant_sum(rows[:, index], term_counts[index]):
                return int(indices[index]), bool(adds_up[index])
        return None

    def _is_significant_sum(self, row: FloatArray, term_count: int) -> bool:
        if self._last_total_was_unlabelled:
            return term_count > 1
        mantissas = (f"{abs(value):.5e}".partition("e")[0] for value in row)
        digit_count = sum(len(mantissa.replace(".", "").rstrip("0")) for mantissa in mantissas)
        return (
            term_count >= _MIN_UNLABELLED_TERMS
            and term_count + digit_count >= _MIN_UNLABELLED_EVIDENCE
            and bool(np.isfinite(row).all())
        )

    def _record_labels(
        self, frame: pl.DataFrame, columns: Sequence[FloatArray], kinds: IntegerArray
    ) -> None:
        """Keep what `_check_remaining_labels` needs of the data rows that have a label."""
        self._kind_counts += np.bincount(kinds, minlength=len(LabelKind))
        is_labelled = kinds >= LabelKind.PARTIAL
        self._labelled = self._labelled.merge(_Sums.from_columns([c[is_labelled] for c in columns]))
        for kind in (LabelKind.PARTIAL, LabelKind.TOTAL):
            for index in np.flatnonzero(kinds == kind)[:1]:
                self._first_rows.setdefault(kind, frame[int(index)])

    @np.errstate(all="ignore")
    def _check_remaining_labels(self) -> None:
        """Raise for labelled rows that are not sums of the rows above, yet are unlike data."""
        if not self._first_rows:
            return
        row = self._first_rows[max(self._first_rows)]
        if self._kind_counts[LabelKind.TOTAL] == 1:  # a category would occur more than once
            raise _make_question(row, "may be a total of other rows")
        labelled, others = self._labelled.totals, self._all.totals - self._labelled.totals
        has_terms = self._all.nonzero_count > self._labelled.nonzero_count + 1
        if has_terms and _match_totals(labelled[:, None], others[:, None]).all():
            raise RowError(
                row[ROW_LOCATOR].item(),
                f"the rows with labels such as {quote_text(row[TOTAL_LABEL].item())} add up to "
                "the other rows.\nDelete them if they are totals, or pass "
                f"{format_option('totals', 'keep')} if they are data.",
            )


def _sum_above(values: FloatArray | BooleanArray, indices: IntegerArray) -> FloatArray:
    """Sum `values` along the last axis up to, but not including, each of `indices`."""
    return np.where(indices > 0, values.cumsum(axis=-1)[..., indices - 1], 0)


def _match_totals(rows: FloatArray, totals: FloatArray) -> BooleanArray:
    """Return the mask of `rows` whose non-missing cells equal `totals`, up to display rounding."""
    rounding = np.where(rows == np.round(rows), 0.5, 0.005)
    tolerance = np.clip(rounding, 1e-4 * abs(totals), 0.01 * abs(totals))
    is_close = abs(rows - totals) <= tolerance
    return np.asarray((is_close | np.isnan(rows)).all(axis=0) & is_close.any(axis=0))


def _make_question(row: pl.DataFrame, cause: str) -> RowError:
    label = row[TOTAL_LABEL].item() if TOTAL_LABEL in row else None
    subject = f"the row {quote_text(label)}" if label else "this row"
    if label == FORMULA_LABEL:
        subject = "this row has a formula over its own column, and"
    return RowError(
        row[ROW_LOCATOR].item(),
        f"{subject} {cause}.\nPass {format_option('totals', 'drop')} to leave such rows out and "
        f"count them, or {format_option('totals', 'keep')} if they are data.",
    )
