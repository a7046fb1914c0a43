"""The `BatchSource` protocol, and sources that need no table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from offby.aggregation.accumulator import Accumulator, TransformedAccumulator
from offby.batch import Batch


class BatchSource(Protocol):
    """Validated rows that support any number of passes."""

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        """Update an empty `accumulator` with all rows, in batches that also hold `columns`."""


@dataclass(frozen=True)
class TransformedSource:
    """The batches of `source` after `transform`, which reads `required_columns`."""

    source: BatchSource
    transform: Callable[[Batch], Batch]
    required_columns: Sequence[str] = ()

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        transformed = TransformedAccumulator(self.transform, accumulator)
        self.source.accumulate(transformed, [*columns, *self.required_columns])


@dataclass(frozen=True)
class InMemorySource:
    """One batch that holds all rows and every column that will be requested."""

    batch: Batch

    def accumulate(self, accumulator: Accumulator, columns: Sequence[str] = ()) -> None:
        if len(self.batch):
            accumulator.update(self.batch)
