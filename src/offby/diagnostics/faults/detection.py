"""Detect faulty rows in the sample, then count them and score the others in the second pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import SERIES, Batch
from offby.diagnostics.faults.evidence import RowFault, WeightedRows
from offby.diagnostics.faults.lag import SeriesWindowAccumulator, detect_lagged_prediction
from offby.diagnostics.faults.placeholders import (
    detect_capped_actual,
    detect_repeated_prediction,
    detect_sentinel_actual,
)
from offby.diagnostics.faults.units import detect_unit_mismatch
from offby.io.parsing.columns import ParseOptions
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.views import ColumnView, ParsedFrame
from offby.metrics.moments import Moments, compute_moments
from offby.metrics.scores import compute_scores
from offby.results import Finding
from offby.roles import ColumnRoles
from offby.slices.derived_columns import find_derived_columns

MAX_FAULTS = 3
_MIN_ROWS = 10
MAX_FAULT_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class RowFaults:
    """Faults in the order of their detection. A row belongs to the first that it matches."""

    faults: tuple[RowFault, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.faults)

    @property
    def columns(self) -> list[str]:
        """The input columns that the predicates read."""
        return [name for each in self.faults if "predicate" in each.values for name in each.columns]

    def assign_faults(self, batch: Batch) -> IntegerArray:
        """Return the index of each row's fault, or the number of faults for a sound row."""
        frame, codes = ParsedFrame(batch.frame), np.full(len(batch), len(self.faults))
        for index, fault in reversed(list(enumerate(self.faults))):
            codes[fault.predicate.compute_mask(frame)] = index
        return codes

    def compute_mask(self, batch: Batch) -> BooleanArray:
        """Return True for each row whose error a fault distorts."""
        mask, frame = np.zeros(len(batch), bool), ParsedFrame(batch.frame)
        for fault in self.faults:
            for predicate in (fault.predicate,) if fault.distorted is None else fault.distorted:
                mask |= predicate.compute_mask(frame)
        return mask


class FaultAccumulator:
    """The moments of the rows of each fault, followed by those of the sound rows.

    `window` is None if the rows have no order in which to look for a lag.
    """

    def __init__(self, faults: RowFaults, window: SeriesWindowAccumulator | None) -> None:
        self.faults, self.window = faults, window
        self.moments = [Moments()] * (len(faults.faults) + 1)

    def create_empty(self) -> Self:
        return type(self)(self.faults, self.window and self.window.create_empty())

    def update(self, batch: Batch) -> None:
        if self.window:
            self.window.update(batch)
        if not self.faults:
            return
        codes = self.faults.assign_faults(batch)
        for code, moments in enumerate(self.moments):
            if (mask := codes == code).any():
                weight = None if batch.weight is None else batch.weight[mask]
                part = compute_moments(batch.actual[mask], batch.predicted[mask], weight)
                self.moments[code] = moments.merge(part)

    def merge(self, other: Self) -> None:
        if self.window and other.window:
            self.window.merge(other.window)
        pairs = zip(self.moments, other.moments, strict=True)
        self.moments = [left.merge(right) if right.row_count else left for left, right in pairs]

    def build_findings(self, total: Moments) -> list[Finding]:
        """Return a finding for each fault. `remainder` scores the rows that have none."""
        findings = []
        for fault, moments in zip(self.faults.faults, self.moments, strict=False):
            share = float(moments.weight / total.weight * (moments.rmse / total.rmse) ** 2)
            remainder = compute_scores(self.moments[-1])
            values = {"row_count": int(moments.row_count), "share": share, "remainder": remainder}
            values["has_other_faults"] = len(self.faults.faults) > 1
            findings.append(Finding(fault.code, "error", fault.columns, {**fault.values, **values}))
        lag = detect_lagged_prediction(self.window) if self.window else None
        return [*findings, lag] if lag else findings


def find_row_faults(
    batch: Batch,
    weight: FloatArray,
    roles: ColumnRoles,
    other_columns: Sequence[str],
    options: ParseOptions,
) -> RowFaults:
    """Detect one fault at a time, each among the rows that the earlier ones leave."""
    if len(batch) < _MIN_ROWS:
        return RowFaults()
    frame = ParsedFrame(batch.frame)
    views = _list_views(frame, other_columns, options)
    copy_count = 1
    if batch.series is not None:
        copy_count = batch.frame.group_by(SERIES, roles.time).len()["len"].to_numpy().max()
    faults: list[RowFault] = []
    while len(faults) < MAX_FAULTS and len(batch) >= _MIN_ROWS and batch.error.any():
        rows = WeightedRows(batch.actual, batch.predicted, weight, copy_count)
        detectors = (
            partial(detect_sentinel_actual, rows, roles.actual),
            partial(detect_capped_actual, rows, roles.actual),
            partial(detect_repeated_prediction, rows, roles.predicted),
            partial(detect_unit_mismatch, rows, frame, views),
        )
        if (fault := next(filter(None, (detect() for detect in detectors)), None)) is None:
            break
        faults.append(fault)
        is_sound = ~fault.predicate.compute_mask(frame)
        frame, weight = frame.filter_rows(pl.Series(is_sound)), weight[is_sound]
        batch = Batch(frame.frame)
    return RowFaults(tuple(faults))


def _list_views(
    frame: ParsedFrame, columns: Sequence[str], options: ParseOptions
) -> list[ColumnView]:
    """Return the columns that may define a segment. One that restates the error may not."""
    batch = Batch(frame.frame)
    cells = [batch.frame[name] for name in columns if not batch.frame[name].dtype.is_nested()]
    parsers = [infer_column_parser(column, options) for column in cells]
    numbers = {
        parser.column: frame.parse_column(parser).to_numpy()
        for parser in parsers
        if parser.kind == "number"
    }
    derived = find_derived_columns(batch.actual, batch.predicted, numbers)
    return [ColumnView(each) for each in parsers if each.column not in derived]
