"""The training rows, and everything that is inferred from them before a model is solved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from offby.aggregation.accumulator import CompositeAccumulator, SumAccumulator
from offby.array_types import FloatArray
from offby.batch import ROW_LOCATOR, Batch
from offby.errors import InputError, RowError, format_option
from offby.execution.sources import BatchSource, InMemorySource, TransformedSource
from offby.formatting import quote_text
from offby.io.parsing.columns import ParseOptions
from offby.models.baseline import TrainingMeanBaseline, sum_by_partition
from offby.models.encoding.design import CategoryCounter, Design, build_design, choose_center
from offby.models.encoding.features import Feature, FeatureSpec, infer_feature
from offby.models.options import TrainingOptions
from offby.models.row_sample import RowSample, collect_all_rows
from offby.models.splits import CrossValidationSplit

_MIN_SAMPLE_ROWS = 200  # to infer each feature's kind


@dataclass(frozen=True)
class TargetTransform:
    """The target as it is fitted: optionally its logarithm, minus a center."""

    name: str
    is_logarithmic: bool
    center: float = 0.0

    def transform_target(self, batch: Batch) -> FloatArray:
        """Return the values to fit."""
        if not self.is_logarithmic:
            return batch.actual - self.center
        if (is_invalid := batch.actual <= 0).any():
            index = int(is_invalid.argmax())
            raise RowError(
                batch.frame[ROW_LOCATOR][index],
                f"column {quote_text(self.name)} holds {batch.actual[index]:g}, which has no "
                f"logarithm.\nFit without {format_option('log_target')}, or correct the cell.",
            )
        return np.log(batch.actual) - self.center


@dataclass(frozen=True)
class TrainingData:
    """The final model's training rows of positive weight, and their encoding."""

    source: BatchSource
    columns: list[str]  # those that the features and the split read
    sample: Batch
    is_sample_complete: bool
    features: tuple[Feature, ...]
    design: Design
    target: TargetTransform
    baseline: TrainingMeanBaseline


def prepare_training_data(
    row_sample: RowSample,
    specs: Sequence[FeatureSpec],
    split: CrossValidationSplit,
    options: TrainingOptions,
    target_name: str,
    parse_options: ParseOptions,
) -> TrainingData:
    """Infer each feature's kind, levels and center, from training rows only."""

    def select_rows(batch: Batch) -> Batch:
        batch = split.select_training_rows(batch)
        return batch if batch.weight is None else batch.filter_rows(batch.weight > 0)

    columns = list(dict.fromkeys([*(spec.column for spec in specs), *split.columns]))
    training_source: BatchSource = TransformedSource(row_sample.source, select_rows, split.columns)
    sample, is_complete = row_sample.rows, row_sample.is_complete
    sample = select_rows(sample) if len(sample) else sample
    # If few sampled rows are training rows, then all training rows are few enough to load.
    if not is_complete and (not options.is_streaming or len(sample) < _MIN_SAMPLE_ROWS):
        sample, is_complete = collect_all_rows(training_source, columns), True
    if not len(sample):
        raise InputError("There are no rows to train on. A training row needs a positive weight.")
    if is_complete:
        training_source = InMemorySource(sample)

    features = tuple(
        infer_feature(spec, sample.frame[spec.column], parse_options) for spec in specs
    )
    anchor = float(sample.actual[0])
    counter, sums = (
        CategoryCounter(features),
        SumAccumulator(partial(sum_by_partition, split, anchor)),
    )
    training_source.accumulate(CompositeAccumulator(counter, sums), columns)
    design = build_design(
        counter, sample, has_intercept=options.intercept, skip_oversized=options.has_pipeline
    )
    target = TargetTransform(target_name, options.log_target)
    if options.intercept and options.estimator is None:
        target = replace(target, center=choose_center(target.transform_target(sample)))
    baseline = TrainingMeanBaseline.from_sums(split, anchor, sums.total)
    return TrainingData(
        training_source, columns, sample, is_complete, features, design, target, baseline
    )
