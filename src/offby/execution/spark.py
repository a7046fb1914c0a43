"""Run a pass on Spark. Workers fill accumulators, and only the accumulators are transferred."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Self

import polars as pl
import pyarrow as pa
from pyspark import TaskContext, cloudpickle

from offby.batch import ROW_INDEX
from offby.errors import InputError, RowError
from offby.execution.executors import FrameAccumulator
from offby.io.formats.spark import PartitionReader, SparkTable

# Each task emits one accumulator, so a limit on tasks bounds the bytes transferred for any number
# of partitions. Two stages then merge at most FAN_IN accumulators per task.
FAN_IN = 64
MAX_TASKS = FAN_IN**2
_RESULT_SCHEMA = "merge_group long, result binary"
_ChecksumKey = tuple[str, str]  # a column, and the dtype in which the pass read it


class SparkExecutor:
    """Accumulates each partition on a worker, and merges the results in a tree.

    Every pass executes the table's plan again, so checksums verify that it gives the same rows.
    """

    def __init__(self, id_columns: Sequence[str]) -> None:
        self._id_columns = id_columns
        self._checksums: dict[_ChecksumKey, int] = {}

    def run_pass(
        self,
        table: SparkTable,
        accumulator: FrameAccumulator,
        columns: Sequence[str],
        numeric_columns: Sequence[str],
    ) -> None:
        """Add every row of `table` to the empty `accumulator`."""
        reader = PartitionReader(columns, numeric_columns, table.parse_options.decimal)
        # Pickled separately, so that each task unpickles its own empty copy.
        run_task = partial(_run_task, reader, cloudpickle.dumps(accumulator))
        rows = table.select_columns(columns, self._id_columns).coalesce(MAX_TASKS)
        results = rows.mapInArrow(run_task, _RESULT_SCHEMA)
        # Spark sizes this stage adaptively: one task for small results, many for large ones.
        results = results.repartition("merge_group").mapInArrow(_merge_results, _RESULT_SCHEMA)
        for row in results.repartition(1).mapInArrow(_merge_results, _RESULT_SCHEMA).collect():
            result: _TaskResult = cloudpickle.loads(row.result)
            if result.error:
                raise result.error
            if any(
                self._checksums.setdefault(key, checksum) != checksum
                for key, checksum in result.checksums.items()
            ):
                raise InputError(
                    f"{table.title} returned different values on a later pass, as it can with "
                    "current_timestamp(), sampling or a source that is being written.\n"
                    "Pass data.localCheckpoint(), or save the table and read it back."
                )
            accumulator.merge(result.accumulator)


@dataclass
class _TaskResult:
    """The accumulator of some partitions, or the error that interrupted it."""

    accumulator: FrameAccumulator
    checksums: Counter[_ChecksumKey] = field(default_factory=Counter)
    error: RowError | InputError | None = None

    def merge(self, other: Self) -> Self:
        """Merge `other` into this result. Of two errors, the one in the earlier row is kept."""
        if errors := [error for error in (self.error, other.error) if error]:
            self.error = min(errors, key=lambda error: getattr(error, "row_locator", -1))
            return self
        self.checksums.update(other.checksums)
        try:
            self.accumulator.merge(other.accumulator)
        except InputError as error:
            self.error = error
        return self

    def to_record_batch(self, merge_group: int) -> pa.RecordBatch:
        """Return the single row that a task emits."""
        return pa.record_batch({"merge_group": [merge_group], "result": [cloudpickle.dumps(self)]})


def _run_task(
    reader: PartitionReader, pickled_accumulator: bytes, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    result = _TaskResult(cloudpickle.loads(pickled_accumulator))
    try:
        for frame in reader.iter_frames(batches):
            result.checksums.update(_compute_checksums(frame, reader.columns))
            result.accumulator.update(frame)
    except (RowError, InputError) as error:
        result.error = error
    if result.checksums or result.error:
        yield result.to_record_batch(TaskContext.get().partitionId() // FAN_IN)


def _compute_checksums(frame: pl.DataFrame, columns: Sequence[str]) -> dict[_ChecksumKey, int]:
    """Sum a hash of each cell and its row index, which does not depend on the order of rows."""
    multipliers = frame[ROW_INDEX].hash().to_numpy() | 1
    checksums = {}
    for cells in frame[list(columns)]:
        if not cells.dtype.is_nested():
            # The last digits of an aggregate may differ between executions.
            rounded = cells.cast(pl.Float32) if cells.dtype.is_float() else cells
            hashes = (rounded.hash().to_numpy() + 1) * multipliers
            checksums[cells.name, str(cells.dtype)] = int((hashes >> 32).sum())
    return checksums


def _merge_results(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    results = (cloudpickle.loads(cell.as_py()) for batch in batches for cell in batch["result"])
    if first := next(results, None):
        yield reduce(_TaskResult.merge, results, first).to_record_batch(0)
