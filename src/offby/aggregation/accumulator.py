"""The `Accumulator` protocol, and accumulators that combine others."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

from offby.batch import Batch


class Accumulator(Protocol):
    """Bounded state that summarizes rows, whatever the order of updates and merges.

    An accumulator may be pickled and sent to a worker, so it must not reference large data.
    """

    def create_empty(self) -> Self:
        """Return an accumulator with the same configuration and no rows."""

    def update(self, batch: Batch) -> None:
        """Add the rows of a non-empty `batch`."""

    def merge(self, other: Self) -> None:
        """Add the rows of `other`, which has the same configuration and disjoint rows."""


class PruningAccumulator(ABC):
    """An accumulator that is fast only once its state lets it skip most rows.

    It therefore holds its latest batch unprocessed. If it is then merged, as happens with one
    accumulator for each batch, the state of the receiver prunes that batch. A subclass calls
    `_flush_batch` before it reads its own state.
    """

    _pending: Batch | None = None

    def update(self, batch: Batch) -> None:
        self._flush_batch()
        self._pending = batch

    def merge(self, other: Self) -> None:
        self._flush_batch()
        self._merge_state(other)
        if other._pending is not None:
            self._add_batch(other._pending)

    def __getstate__(self) -> dict[str, object]:
        self._flush_batch()
        return self.__dict__

    def _flush_batch(self) -> None:
        batch, self._pending = self._pending, None
        if batch is not None:
            self._add_batch(batch)

    @abstractmethod
    def _add_batch(self, batch: Batch) -> None:
        """Process the rows of `batch`."""

    @abstractmethod
    def _merge_state(self, other: Self) -> None:
        """Add the rows that `other` has processed."""


class CompositeAccumulator:
    """Several accumulators that are updated in one pass. None is skipped."""

    def __init__(self, *parts: Accumulator | None) -> None:
        self.parts = [part for part in parts if part is not None]

    def create_empty(self) -> Self:
        return type(self)(*(part.create_empty() for part in self.parts))

    def update(self, batch: Batch) -> None:
        for part in self.parts:
            part.update(batch)

    def merge(self, other: Self) -> None:
        for part, other_part in zip(self.parts, other.parts, strict=True):
            part.merge(other_part)


@dataclass
class TransformedAccumulator:
    """Applies `transform` to each batch, and passes any remaining rows to `accumulator`."""

    transform: Callable[[Batch], Batch]
    accumulator: Accumulator

    def create_empty(self) -> Self:
        return type(self)(self.transform, self.accumulator.create_empty())

    def update(self, batch: Batch) -> None:
        if len(batch := self.transform(batch)):
            self.accumulator.update(batch)

    def merge(self, other: Self) -> None:
        self.accumulator.merge(other.accumulator)


@dataclass
class SumAccumulator:
    """The sum over batches of the scalar or array that `function` returns."""

    function: Callable[[Batch], Any]
    total: Any = 0.0

    def create_empty(self) -> Self:
        return type(self)(self.function)

    def update(self, batch: Batch) -> None:
        self.total = self.total + self.function(batch)

    def merge(self, other: Self) -> None:
        self.total = self.total + other.total
