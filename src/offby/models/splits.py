"""Cross-validation splits: which rows train each model, and which rows test it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_integers
from offby.array_types import BooleanArray, IntegerArray, NumericArray
from offby.batch import ROW_LOCATOR, Batch
from offby.errors import InputError, RowError, format_option
from offby.execution.validated_source import ValidatedSource
from offby.factorization import assign_bins
from offby.formatting import format_count, quote_text
from offby.io.parsing.labels import parse_labels
from offby.models.options import MAX_FOLDS, SplitOptions
from offby.models.results import SplitDescription
from offby.models.row_sample import RowSample
from offby.statistics.clustering import Timeline, hash_groups

DEFAULT_FOLDS = 5
FINAL_MODEL = -1  # the model index of the model that the fit returns

KeyFunction = Callable[[Batch], NumericArray]
PartitionFunction = Callable[[Batch], IntegerArray]


@dataclass(frozen=True)
class CrossValidationSplit:
    """Assigns rows to partitions. Model `i` is tested on partition `test_partitions[i]`.

    - ``holdout`` trains on partition 0 and tests on partition 1.
    - ``k_fold`` tests each partition with a model trained on all the others.
    - ``forward`` tests each partition with a model trained on the earlier ones.
    - ``leverage`` is leave-one-out computed from leverages, so it has one partition.

    Except under ``holdout``, the final model is trained on all rows.
    """

    kind: Literal["holdout", "k_fold", "forward", "leverage"]
    partition_count: int
    assign_partitions: PartitionFunction
    description: SplitDescription
    columns: tuple[str, ...] = ()

    @property
    def test_partitions(self) -> range:
        """The partitions that are tested, in model order."""
        return range(0 if self.kind == "k_fold" else 1, self.partition_count)

    @property
    def tests_all_rows(self) -> bool:
        """Whether every row is a test row of some model."""
        return self.kind in ("k_fold", "leverage")

    @property
    def test_model_count(self) -> int:
        """The number of distinct model indices among the test rows."""
        return max(1, len(self.test_partitions))

    def mask_training_partitions(self, model_index: int) -> BooleanArray:
        """Mark the partitions that train one model."""
        partitions = np.arange(self.partition_count)
        if model_index not in range(len(self.test_partitions)):
            return partitions < (1 if self.kind == "holdout" else self.partition_count)
        if self.kind == "k_fold":
            return np.asarray(partitions != model_index)
        return partitions <= model_index

    def mask_training_rows(self, batch: Batch, model_index: int) -> BooleanArray:
        """Mark the rows that train one model."""
        return self.mask_training_partitions(model_index)[self.assign_partitions(batch)]

    def select_training_rows(self, batch: Batch) -> Batch:
        """Return the rows that train the final model."""
        if self.kind != "holdout":
            return batch
        return batch.filter_rows(self.assign_partitions(batch) == 0)

    def select_test_rows(self, batch: Batch) -> tuple[Batch, IntegerArray]:
        """Return the test rows, and the index of the model that predicts each."""
        model_indices = self.assign_partitions(batch)
        if self.tests_all_rows:
            return batch, model_indices
        model_indices = model_indices - 1
        is_test = model_indices >= 0
        return batch.filter_rows(is_test), model_indices[is_test]


def list_split_columns(source: ValidatedSource, options: SplitOptions) -> list[str]:
    """List the columns that determine a row's partition."""
    if options.split is not None:
        return [source.table.resolve_column(options.split)]
    return source.roles.cluster_columns


def create_split(
    source: ValidatedSource,
    row_sample: RowSample,
    options: SplitOptions,
    seed: int,
    *,
    supports_leverage: bool,
) -> CrossValidationSplit:
    """Choose the partition boundaries from a sample that has the `list_split_columns`."""
    columns = list_split_columns(source, options)
    if options.split is not None:
        return _split_by_column(columns[0])
    roles = source.roles
    if row_sample.source_row_count < 2:
        raise InputError(
            "A fit needs rows to train on and rows to test on, but data has "
            f"{format_count(row_sample.source_row_count)}."
        )
    sample = row_sample.rows
    if roles.time:
        timeline = Timeline.from_column(sample.frame[roles.time], source.parse_options)
        return _split_by_time(timeline, sample, roles.time, options)
    if options.folds == "loo" and supports_leverage and not roles.group:
        return CrossValidationSplit(
            "leverage",
            1,
            lambda batch: np.zeros(len(batch), dtype=np.intp),
            SplitDescription("leave_one_out"),
        )
    hash_units = _make_unit_hasher(roles.group, seed)
    hashes = pl.Series(hash_units(sample)).unique().sort().to_numpy()
    if not row_sample.is_complete and len(hashes) > MAX_FOLDS:
        # Hashes are uniform, so an even grid has their quantiles without the sample's noise.
        hashes = np.arange(1 << 20, dtype=np.uint64) << np.uint64(44)
    return _split_by_hash(hash_units, hashes, roles.group, options, tuple(columns))


def _make_unit_hasher(group: str | None, seed: int) -> KeyFunction:
    """Return a function that hashes each row's group, or else its index."""
    if group:
        return lambda batch: hash_groups(batch, group, seed)
    return lambda batch: hash_integers(batch.row_index, seed, "folds")


def _make_partitioner(compute_keys: KeyFunction, boundaries: NumericArray) -> PartitionFunction:
    def assign_partitions(batch: Batch) -> IntegerArray:
        return batch.memoize(
            assign_partitions, lambda: assign_bins(boundaries, compute_keys(batch))
        )

    return assign_partitions


def _count_test_units(unit_count: int, fraction: float) -> int:
    return min(unit_count - 1, max(1, round(unit_count * fraction)))


def _split_by_hash(
    hash_units: KeyFunction,
    sorted_hashes: NumericArray,
    group: str | None,
    options: SplitOptions,
    columns: tuple[str, ...],
) -> CrossValidationSplit:
    unit_count, unit = len(sorted_hashes), "group" if group else "row"
    if options.folds != "loo":
        fold_count = int(options.folds or min(DEFAULT_FOLDS, unit_count))
    elif (fold_count := unit_count) > MAX_FOLDS:
        raise InputError(
            f"{format_option('folds', 'loo')} needs one fit per {unit} here, and the limit is "
            f"{MAX_FOLDS:,}. Pass {format_option('folds', 10)}."
        )
    if unit_count < max(fold_count, 2):
        raise InputError(
            f"{format_count(unit_count, unit)} cannot be split into {max(fold_count, 2)} folds. "
            f"Use more {unit}s or fewer folds."
        )
    if options.holdout:
        boundaries = sorted_hashes[[-_count_test_units(unit_count, options.holdout)]]
        description = SplitDescription("random_holdout", group, test_fraction=options.holdout)
    else:
        boundaries = sorted_hashes[np.arange(1, fold_count) * unit_count // fold_count]
        description = SplitDescription("k_fold", group, fold_count=fold_count)
    return CrossValidationSplit(
        "holdout" if options.holdout else "k_fold",
        len(boundaries) + 1,
        _make_partitioner(hash_units, boundaries),
        description,
        columns,
    )


def _split_by_time(
    timeline: Timeline, sample: Batch, column: str, options: SplitOptions
) -> CrossValidationSplit:
    if options.folds == "loo":
        raise InputError(
            f"{format_option('folds', 'loo')} would train on the future. With "
            f"{format_option('time')}, pass {format_option('folds', 5)} or "
            f"{format_option('holdout', 0.25)}."
        )
    times = np.sort(timeline.compute_times(sample))
    change_indices = np.flatnonzero(np.diff(times) > 0) + 1
    default_count = min(DEFAULT_FOLDS, len(change_indices))
    fold_count = 1 if options.holdout else int(options.folds or default_count)
    if len(change_indices) < max(fold_count, 1):
        raise InputError(
            f"Column {quote_text(column)} has "
            f"{format_count(len(change_indices) + 1, 'distinct time')}, too few to test on rows "
            "later than the training rows. Use fewer folds, or a finer time resolution."
        )
    ideal_indices = np.arange(1, fold_count + 1) * len(times) / (fold_count + 1)
    if options.holdout:
        ideal_indices[0] = len(times) - _count_test_units(len(times), options.holdout)
    # Each boundary moves to the nearest change of time, so that equal times share a partition.
    indices = [change_indices[np.abs(change_indices - ideal).argmin()] for ideal in ideal_indices]
    boundaries = times[np.unique(indices)]
    if options.holdout:
        fraction = float(np.mean(times >= boundaries[0]))
        description = SplitDescription("time_holdout", column, test_fraction=fraction)
    else:
        description = SplitDescription("forward_chaining", column, fold_count=len(boundaries))
    return CrossValidationSplit(
        "holdout" if options.holdout else "forward",
        len(boundaries) + 1,
        _make_partitioner(timeline.compute_times, boundaries),
        description,
        (column,),
    )


def _split_by_column(column: str) -> CrossValidationSplit:
    def assign_partitions(batch: Batch) -> IntegerArray:
        cells = batch.frame[column]
        labels = parse_labels(cells).str.to_lowercase().fill_null("")
        if len(invalid := (~labels.is_in(["train", "test"])).arg_true()):
            raise RowError(
                batch.frame[ROW_LOCATOR][invalid[0]],
                f"column {quote_text(column)} holds {quote_text(cells[invalid[0]] or '')}.\n"
                f"The {format_option('split')} column must hold train or test in every row.",
            )
        return (labels == "test").to_numpy().astype(np.intp)

    description = SplitDescription("column", column)
    return CrossValidationSplit("holdout", 2, assign_partitions, description, (column,))
