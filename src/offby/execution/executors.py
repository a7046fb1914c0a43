"""The `Executor` protocol, and its implementations on one machine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, Self, TypeVar

import numpy as np
import polars as pl

from offby.io.prefetch import count_threads, prefetch_map
from offby.io.table import Table

TableT_contra = TypeVar("TableT_contra", bound=Table, contravariant=True)


class FrameAccumulator(Protocol):
    """An `Accumulator` of frames whose rows have not been validated yet."""

    def create_empty(self) -> Self:
        """Return an accumulator with the same configuration and no rows."""

    def update(self, frame: pl.DataFrame) -> None:
        """Add the rows of `frame`."""

    def merge(self, other: Self) -> None:
        """Add the rows that `other` has accumulated."""


_IndexedFrame = tuple[int, pl.DataFrame]
_FrameFunction = Callable[[_IndexedFrame], FrameAccumulator]


class Executor(Protocol[TableT_contra]):
    """Decides where and in how many parts a pass runs. It does not know what is computed."""

    def run_pass(
        self,
        table: TableT_contra,
        accumulator: FrameAccumulator,
        columns: Sequence[str],
        numeric_columns: Sequence[str],
    ) -> None:
        """Add every row of `table` to the empty `accumulator`.

        The frames have `columns`, `ROW_LOCATOR` and `ROW_INDEX`, with `numeric_columns` as Float64.
        """


class SerialExecutor:
    """Accumulates each frame separately, and merges the results in row order.

    The arithmetic is therefore the same whichever thread accumulates a frame.
    """

    def run_pass(
        self,
        table: Table,
        accumulator: FrameAccumulator,
        columns: Sequence[str],
        numeric_columns: Sequence[str],
    ) -> None:
        """Add every row of `table` to the empty `accumulator`."""
        _retain_freed_memory()
        template = accumulator.create_empty()

        def accumulate_frame(item: _IndexedFrame) -> FrameAccumulator:
            index, frame = item
            part = template.create_empty() if index else accumulator  # one frame needs no merge
            part.update(frame)
            return part

        frames = enumerate(table.iter_indexed_frames(columns, numeric_columns))
        for part in islice(self._map_frames(accumulate_frame, frames), 1, None):
            accumulator.merge(part)

    def _map_frames(
        self, function: _FrameFunction, frames: Iterable[_IndexedFrame]
    ) -> Iterable[FrameAccumulator]:
        return map(function, frames)


@dataclass
class ThreadedExecutor(SerialExecutor):
    """Accumulates `thread_count` frames at a time. NumPy and Polars release the GIL meanwhile."""

    thread_count: int

    def _map_frames(
        self, function: _FrameFunction, frames: Iterable[_IndexedFrame]
    ) -> Iterable[FrameAccumulator]:
        return (part for _, part in prefetch_map(function, frames, self.thread_count))


def _retain_freed_memory() -> None:
    """Make glibc reuse the temporary arrays of each frame, instead of faulting in new pages.

    Freeing a large block raises its dynamic mmap and trim thresholds: see mallopt(3).
    """
    np.empty(16 << 20, np.uint8)


def create_local_executor() -> SerialExecutor:
    """Return the executor for the cores of this machine."""
    thread_count = count_threads()
    return ThreadedExecutor(thread_count) if thread_count > 1 else SerialExecutor()
