"""Clusters of dependent rows, and folds that keep each cluster whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_integers, hash_rows
from offby.array_types import FloatArray, IntegerArray
from offby.batch import ACTUAL, CUTOFF_STEP, HORIZON, PREDICTED, Batch
from offby.statistics.autocorrelation import estimate_correlation_length
from offby.statistics.clustering import Dependence
from offby.statistics.overlap import assign_runs

FOLD_COUNT = 4
MIN_CLUSTERS = 8  # a self-normalized sum of fewer cannot be significant
# A block of time spans this many correlation lengths, unless that leaves too few for a test.
_CORRELATION_LENGTHS_PER_BLOCK, _MIN_BLOCKS, _MAX_BLOCKS = 4, 24, 1024
_FOLD_RUN_COUNT = 8  # correlation leaks between folds at each boundary, so there are few
_WINDOWS_PER_BLOCK = 2
_MAX_RATING_LEVELS = 50
_MIN_DUPLICATED_RECORDS = 100
_SUFFICIENT_KEY_COUNT = 1024


@dataclass(frozen=True)
class Partition:
    """Each row's cluster, numbered from 0, and its fold."""

    clusters: IntegerArray
    folds: IntegerArray
    strata: IntegerArray | None = None  # sets of rows whose means are correlated, and so ignored

    @property
    def cluster_count(self) -> int:
        """The number of clusters."""
        return int(self.clusters.max()) + 1


def create_partition(keys: IntegerArray, seed: int) -> Partition:
    """Make each distinct key a cluster, and deal the clusters to the folds in hash order."""
    clusters = _factorize(hash_integers(keys, seed, "folds"))
    return Partition(clusters, clusters % FOLD_COUNT)


class RowDependence:
    """The partitions of `rows`: by record to find a pattern, and by `dependence` to confirm it."""

    def __init__(
        self, rows: Batch, record_keys: IntegerArray, dependence: Dependence, seed: int
    ) -> None:
        self._rows, self._dependence, self._seed = rows, dependence, seed
        self.records = create_partition(record_keys, seed)
        self._fold_units = self.records.clusters
        self._groups: list[Partition] = []
        if dependence.groups:
            groups = create_partition(dependence.groups.assign_clusters(rows), seed)
            self._groups.append(groups)
            if groups.cluster_count >= MIN_CLUSTERS:
                # Otherwise any column that is constant within groups would fit their effects.
                self.records = Partition(self.records.clusters, groups.folds)
                self._fold_units = groups.clusters

    def list_record_folds(self, count: int) -> list[IntegerArray]:
        """Return the folds of `records`, and other assignments of its clusters up to `count`."""
        seeds = range(self._seed + 1, self._seed + count)
        return [self.records.folds, *(create_partition(self._fold_units, s).folds for s in seeds)]

    @property
    def independent_count(self) -> int:
        """The number of records or groups, whichever is smaller."""
        return min(partition.cluster_count for partition in (self.records, *self._groups))

    def list_partitions(self, residuals: FloatArray) -> list[Partition]:
        """Return the partitions on which a pattern must hold, beside `records`."""
        partition = self._partition_overlapping_forecasts() or self._partition_time(residuals)
        return [*self._groups, partition] if partition else self._groups

    def _partition_time(self, residuals: FloatArray) -> Partition | None:
        """Return blocks of time that are longer than the correlation of `residuals`."""
        if not (timeline := self._dependence.timeline):
            return None
        length = estimate_correlation_length(residuals[timeline.compute_order(self._rows)])
        if not length and self._dependence.uses_row_order:
            return None
        block_count = len(residuals) // max(_CORRELATION_LENGTHS_PER_BLOCK * length, 1)
        block_count = min(max(block_count, _MIN_BLOCKS), _MAX_BLOCKS)
        blocks = timeline.create_blocks(self._rows, block_count).assign_clusters(self._rows)
        clusters = _factorize(blocks)
        if not length:
            return Partition(clusters, clusters % FOLD_COUNT)
        runs = assign_runs(int(clusters.max()) + 1, _FOLD_RUN_COUNT)[clusters]
        return Partition(clusters, runs % FOLD_COUNT, strata=clusters)

    def _partition_overlapping_forecasts(self) -> Partition | None:
        """Return blocks of a backtest's cutoffs or, if there are too few, its series."""
        rows, cutoffs = self._rows, self._dependence.cutoffs
        if not cutoffs or not cutoffs.windows or rows.series is None:
            return None
        if (
            window_count := round(cutoffs.windows.estimate_disjoint_count())
        ) >= cutoffs.cluster_count:
            return None
        if window_count >= _MIN_BLOCKS:
            block_count = min(window_count // _WINDOWS_PER_BLOCK, _MAX_BLOCKS)
            blocks = assign_runs(cutoffs.cluster_count, block_count)[cutoffs.assign_clusters(rows)]
            clusters = _factorize(blocks)
            return Partition(clusters, clusters % FOLD_COUNT)
        # Series are independent once the shock that they share at each time is removed.
        strata = _factorize(hash_rows([rows.frame[CUTOFF_STEP], rows.frame[HORIZON]]))
        return replace(create_partition(rows.series, self._seed), strata=strata)


def _factorize(keys: IntegerArray) -> IntegerArray:
    return np.unique(keys, return_inverse=True)[1]


def compute_record_keys(
    rows: Batch, columns: Sequence[pl.Series], *, is_cross_fitted: bool
) -> IntegerArray:
    """Return keys that are equal for duplicates of a record, from the fewest columns that suffice.

    `columns` excludes identifiers. Duplicates may differ in prediction if `is_cross_fitted`.
    """
    # A prediction's last digits depend on the machine, and even on the row's index in a batch.
    scored = [
        rows.frame[ACTUAL],
        *([] if is_cross_fitted else [rows.frame[PREDICTED].cast(pl.Float32)]),
    ]
    keys = pl.Series(hash_rows(scored))
    fractions = keys.unique_counts().to_numpy() / len(rows)
    if 1 / (fractions @ fractions) >= min(0.8 * len(rows), _SUFFICIENT_KEY_COUNT):
        return keys.to_numpy()
    if _has_coincidental_duplicates([rows.frame[ACTUAL], *columns]):
        return rows.row_index
    # Rows with equal keys that agree in most columns are duplicates, whatever the others hold.
    varying = [column for column in columns if column.n_unique() > 1]
    determined = [
        column for column in varying if _count_distinct_rows([keys, column]) < 1.1 * len(fractions)
    ]
    has_duplicates = len(fractions) >= _MIN_DUPLICATED_RECORDS and 2 * len(determined) > len(
        varying
    )
    return hash_rows([*scored, *(determined if has_duplicates else varying)])


def _count_distinct_rows(columns: Sequence[pl.Series]) -> int:
    return pl.Series(hash_rows(columns)).n_unique()


def _has_coincidental_duplicates(columns: Sequence[pl.Series]) -> bool:
    """Return whether `columns` have so few values, as ratings do, that unrelated rows coincide."""
    level_count, indices = columns[0].n_unique(), np.arange(len(columns[0]))
    if level_count > _MAX_RATING_LEVELS or _count_distinct_rows(columns) < 1.5 * level_count:
        return False
    shuffled = [
        cells.gather(np.argsort(hash_integers(indices, position, "shuffle")))
        for position, cells in enumerate(columns)
    ]
    return _count_distinct_rows(shuffled) < 0.9 * len(indices)
