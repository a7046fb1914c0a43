"""Plain totals of slices and bins over the whole table, from the second pass."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from offby.array_types import FloatArray
from offby.batch import Batch
from offby.io.parsing.views import ParsedFrame
from offby.slices.binning import DisjointBins
from offby.slices.predicates import Predicate


class Totals(NamedTuple):
    """The count and the weighted sums of some rows."""

    row_count: float
    weight: float
    outcome: float
    absolute_outcome: float
    error: float
    predicted: float


class SliceTotalsAccumulator:
    """Totals inside and outside each of `predicates`, and in each bin of each of `binnings`.

    The outcome is the error or, with `baseline_index`, the excess absolute error over that model.
    """

    def __init__(
        self,
        predicates: Sequence[Predicate],
        binnings: Sequence[DisjointBins],
        baseline_index: int | None = None,
    ) -> None:
        self.predicates, self.binnings, self.baseline_index = predicates, binnings, baseline_index
        self._slice_sums = np.zeros((len(predicates) + 1, len(Totals._fields)))  # all rows last
        self._bin_sums = [np.zeros((bins.bin_count, len(Totals._fields))) for bins in binnings]

    def create_empty(self) -> Self:
        return type(self)(self.predicates, self.binnings, self.baseline_index)

    def update(self, batch: Batch) -> None:
        if batch.weight is not None:
            batch = batch.filter_rows(batch.weight > 0)
        frame, index = ParsedFrame(batch.frame), self.baseline_index
        outcome = batch.error if index is None else batch.compute_excess_error(index)
        # The last fields of `Totals`. The others are the row count, as is the weight if it is 1.
        fields = [outcome, np.abs(outcome), batch.error, batch.predicted]
        if batch.weight is not None:
            fields = [batch.weight, *(values * batch.weight for values in fields)]
        count_fields = slice(len(Totals._fields) - len(fields))
        indices = (np.flatnonzero(each.compute_mask(frame)) for each in self.predicates)
        selections = ([values.take(rows) for values in fields] for rows in indices)
        for selected, sums in zip(chain(selections, [fields]), self._slice_sums, strict=True):
            sums[count_fields] += len(selected[0])
            sums[count_fields.stop :] += [values.sum() for values in selected]
        for bins, sums in zip(self.binnings, self._bin_sums, strict=True):
            codes = bins.compute_codes(frame)
            sums[:, count_fields] += np.bincount(codes, minlength=bins.bin_count)[:, None]
            for field, values in enumerate(fields[:-2], count_fields.stop):  # enough for a bar
                sums[:, field] += np.bincount(codes, values, bins.bin_count)

    def merge(self, other: Self) -> None:
        self._slice_sums += other._slice_sums
        for sums, other_sums in zip(self._bin_sums, other._bin_sums, strict=True):
            sums += other_sums

    def get_slice_totals(self, predicate: Predicate) -> tuple[Totals, Totals]:
        """Return the totals of the rows that match `predicate`, and those of the other rows."""
        inside: FloatArray = self._slice_sums[self.predicates.index(predicate)]
        return Totals(*inside.tolist()), Totals(*(self._slice_sums[-1] - inside).tolist())

    def get_bin_totals(self, bins: DisjointBins) -> list[Totals]:
        """Return the totals of each bin."""
        return [Totals(*sums) for sums in self._bin_sums[self.binnings.index(bins)].tolist()]
