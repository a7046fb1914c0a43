"""Out-of-fold predictions as a source, and the statistics that compare them with training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from offby.aggregation.accumulator import Accumulator
from offby.aggregation.hashing import hash_integers, hash_rows
from offby.aggregation.sample import SampleAccumulator
from offby.batch import RESERVED_PREFIX, Batch
from offby.errors import InputError
from offby.execution.sources import BatchSource, TransformedSource
from offby.metrics.moments import Moments, compute_grouped_moments, compute_moments
from offby.models.baseline import TrainingMeanBaseline
from offby.models.encoding.design import EncodedColumns
from offby.models.encoding.imputation import ImputationCounter
from offby.models.training import CrossValidatedModel

PARTITION = RESERVED_PREFIX + "partition"
_RECORD_SAMPLE_SIZE = 20_000  # enough to detect duplicates in 1% of rows
_KEY_TERM_COUNT = 2  # with the target, enough to tell most distinct records apart


class ValidationStatistics:
    """Moments of the training rows, each fold and the baseline; imputations; sampled records.

    Records are sampled by a hash of their content, so that duplicates are sampled together.
    `sampler`, if there is one, receives all training and test rows.
    """

    def __init__(
        self,
        model: CrossValidatedModel,
        baseline: TrainingMeanBaseline,
        sampler: SampleAccumulator | None,
        seed: int,
    ) -> None:
        self._model, self._baseline, self._seed = model, baseline, seed
        self._design, self.sampler = model.final_model.design, sampler
        self.training_moments = self.fold_moments = self.baseline_moments = Moments()
        self.imputations, self.records = ImputationCounter(self._design), SampleAccumulator(seed)

    def create_empty(self) -> Self:
        """Return statistics of the same model with no rows."""
        sampler = self.sampler and self.sampler.create_empty()
        return type(self)(self._model, self._baseline, sampler, self._seed)

    def update_and_predict(self, batch: Batch) -> Batch:
        """Add a batch of training and test rows. Return the test rows with their predictions."""
        model, split = self._model, self._model.split
        encoded = self._design.encode_batch(batch)
        self.imputations.count_missing(encoded)
        self._sample_records(batch, encoded[:_KEY_TERM_COUNT])
        if self.sampler:
            self.sampler.update(batch)
        if len(rows := split.select_training_rows(batch)):
            moments = compute_moments(rows.actual, model.final_model.predict(rows), rows.weight)
            self.training_moments = self.training_moments.merge(moments)
        rows, indices = split.select_test_rows(batch)
        if len(predicted := model.add_predictions(rows, indices)):
            moments = compute_grouped_moments(
                indices, split.test_model_count, rows.actual, predicted.predicted, rows.weight
            )
            self.fold_moments = self.fold_moments.merge(moments)
            moments = compute_moments(
                rows.actual, self._baseline.predict(rows, indices), rows.weight
            )
            self.baseline_moments = self.baseline_moments.merge(moments)
            self.imputations.count_unseen(rows, *model.get_observed_parameters(rows, indices))
        return predicted

    def merge(self, other: Self) -> None:
        """Add the statistics of other rows."""
        self.training_moments = self.training_moments.merge(other.training_moments)
        self.fold_moments = self.fold_moments.merge(other.fold_moments)
        self.baseline_moments = self.baseline_moments.merge(other.baseline_moments)
        self.imputations.merge(other.imputations)
        self.records.merge(other.records)
        if self.sampler and other.sampler:
            self.sampler.merge(other.sampler)

    def _sample_records(self, batch: Batch, key_columns: EncodedColumns) -> None:
        split, row_count = self._model.split, self._baseline.row_count
        if row_count > _RECORD_SAMPLE_SIZE:
            keys = hash_rows(map(pl.Series, (batch.actual, *key_columns)))
            hashes = hash_integers(keys, self._seed, "records")
            max_hash = 2**64 * _RECORD_SAMPLE_SIZE // row_count
            batch = batch.take_rows(np.flatnonzero(hashes < max_hash))
        if len(batch):
            is_per_row = split.kind == "leverage"
            partitions = batch.row_index if is_per_row else split.assign_partitions(batch)
            self.records.update(batch.add_column(PARTITION, partitions))


@dataclass
class _ValidatingAccumulator:
    """Updates `statistics` with all rows, and `accumulator` with the predicted test rows."""

    statistics: ValidationStatistics
    accumulator: Accumulator

    def create_empty(self) -> Self:
        return type(self)(self.statistics.create_empty(), self.accumulator.create_empty())

    def update(self, batch: Batch) -> None:
        if len(rows := self.statistics.update_and_predict(batch)):
            self.accumulator.update(rows)

    def merge(self, other: Self) -> None:
        self.statistics.merge(other.statistics)
        self.accumulator.merge(other.accumulator)


@dataclass(frozen=True)
class OutOfFoldSource:
    """The test rows with their predictions. The first pass also fills `statistics`."""

    source: BatchSource
    required_columns: Sequence[str]
    model: CrossValidatedModel
    statistics: ValidationStatistics

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        """Fill an empty accumulator from batches that also hold `columns`."""
        if self.statistics.baseline_moments.row_count:
            predict = self.model.predict_test_rows
            source = TransformedSource(self.source, predict, self.required_columns)
            source.accumulate(accumulator, columns)
            return
        validating = _ValidatingAccumulator(self.statistics, accumulator)
        self.source.accumulate(validating, [*self.required_columns, *columns])
        if not self.statistics.baseline_moments.weight:
            raise InputError("There are no rows to test on. A test row needs a positive weight.")
