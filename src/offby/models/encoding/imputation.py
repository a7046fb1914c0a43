"""Count the missing values and unseen levels that a model imputes."""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np

from offby.array_types import BooleanArray, IntegerArray
from offby.batch import Batch
from offby.io.parsing.views import ParsedFrame
from offby.models.encoding.design import MISSING_LEVEL, Design, EncodedColumns, Term
from offby.models.results import Imputation

_MAX_LISTED_LEVELS = 5


class ImputationCounter:
    """Counts, for each term, the rows where it is missing and those with an unseen level."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._missing_counts = np.zeros(len(design.terms), dtype=np.int64)
        self._unseen_counts = np.zeros(len(design.terms), dtype=np.int64)
        self._unseen_levels: list[list[str]] = [[] for _ in design.terms]

    def count_missing(self, encoded: EncodedColumns) -> None:
        """Count missing values, in training and test rows alike."""
        for index, (term, values) in enumerate(zip(self.design.terms, encoded, strict=True)):
            if not term.feature.is_categorical:
                self._missing_counts[index] += np.count_nonzero(np.isnan(values))
            elif MISSING_LEVEL in term.levels:
                missing_code = term.levels.index(MISSING_LEVEL)
                self._missing_counts[index] += np.count_nonzero(values == missing_code)

    def count_unseen(
        self, batch: Batch, is_observed: BooleanArray, model_indices: IntegerArray | int
    ) -> None:
        """Count predicted rows whose level is false in `is_observed[model_index]`."""
        encoded = self.design.encode_batch(batch)
        for index, (term, start, _) in enumerate(self.design.spans):
            if not term.feature.is_categorical:
                continue
            is_unseen = ~is_observed[model_indices, start + encoded[index]]
            if is_unseen.any():
                self._unseen_counts[index] += np.count_nonzero(is_unseen)
                labels = term.feature.extract_values(
                    ParsedFrame(batch.filter_rows(is_unseen).frame)
                )
                levels = labels.fill_null(MISSING_LEVEL).unique().sort()
                self._add_levels(index, levels.head(_MAX_LISTED_LEVELS + 1))

    def merge(self, other: Self) -> None:
        """Add the counts of other rows."""
        self._missing_counts += other._missing_counts
        self._unseen_counts += other._unseen_counts
        for index, levels in enumerate(other._unseen_levels):
            self._add_levels(index, levels)

    def list_imputations(self) -> tuple[Imputation, ...]:
        """Describe each feature that was imputed in any row."""
        return tuple(
            Imputation(
                term.feature.name,
                _get_missing_strategy(term),
                int(self._missing_counts[index]),
                int(self._unseen_counts[index]),
                tuple(self._unseen_levels[index][:_MAX_LISTED_LEVELS]),
                len(self._unseen_levels[index]) > _MAX_LISTED_LEVELS,
            )
            for index, term in enumerate(self.design.terms)
            if self._missing_counts[index] or self._unseen_counts[index]
        )

    def _add_levels(self, index: int, levels: Iterable[str]) -> None:
        merged = sorted({*self._unseen_levels[index], *levels})
        self._unseen_levels[index] = merged[: _MAX_LISTED_LEVELS + 1]


def _get_missing_strategy(term: Term) -> Literal["level", "indicator", "mean"]:
    if term.feature.is_categorical:
        return "level"
    return "indicator" if term.has_missing_indicator else "mean"
