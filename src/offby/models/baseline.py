"""The baseline that skill is measured against: predicting the mean of the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from offby.array_types import FloatArray, IntegerArray
from offby.batch import Batch
from offby.models.splits import CrossValidationSplit


def sum_by_partition(split: CrossValidationSplit, anchor: float, batch: Batch) -> FloatArray:
    """Return three rows: each partition's weighted sum of actual − anchor, weight and row count."""
    partitions, weights = split.assign_partitions(batch), batch.weights
    summands = (weights * (batch.actual - anchor), weights, None)
    return np.array([np.bincount(partitions, values, split.partition_count) for values in summands])


@dataclass(frozen=True, eq=False)
class TrainingMeanBaseline:
    """For each model, its training weight and its weighted sum of actual − anchor."""

    anchor: float  # an actual value, subtracted to keep the sums accurate
    sums: FloatArray
    weights: FloatArray
    row_count: int
    is_leave_one_out: bool

    @classmethod
    def from_sums(cls, split: CrossValidationSplit, anchor: float, totals: FloatArray) -> Self:
        """Combine the totals of `sum_by_partition` over each model's training partitions."""
        masks = map(split.mask_training_partitions, range(split.test_model_count))
        sums, weights, _ = np.array([totals @ mask for mask in masks]).T
        return cls(anchor, sums, weights, int(totals[2].sum()), split.kind == "leverage")

    def predict(self, batch: Batch, model_indices: IntegerArray) -> FloatArray:
        """Return the training mean of each test row's model."""
        excluded_weight = batch.weights if self.is_leave_one_out else 0.0
        sums = self.sums[model_indices] - excluded_weight * (batch.actual - self.anchor)
        return np.asarray(self.anchor + sums / (self.weights[model_indices] - excluded_weight))
