"""Rows held in memory: a sample of a source, or all of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from offby.aggregation.sample import SampleAccumulator
from offby.batch import Batch, concatenate_batches
from offby.execution.sources import BatchSource, InMemorySource


@dataclass(frozen=True)
class RowSample:
    """A uniform sample of `source`. If it is complete, `source` reads it from memory."""

    source: BatchSource
    rows: Batch
    source_row_count: int

    @classmethod
    def from_rows(cls, rows: Batch) -> Self:
        """Treat `rows` as a complete table."""
        return cls(InMemorySource(rows), rows, len(rows))

    @classmethod
    def from_sampler(cls, source: BatchSource, sampler: SampleAccumulator) -> Self:
        """Collect a sampler that has received every row of `source`."""
        rows = sampler.collect_rows() if sampler.row_count else Batch(pl.DataFrame())
        is_complete = len(rows) == sampler.row_count
        return cls.from_rows(rows) if is_complete else cls(source, rows, sampler.row_count)

    @classmethod
    def from_source(cls, source: BatchSource, columns: Sequence[str], seed: int) -> Self:
        """Sample `columns` in one pass."""
        sampler = SampleAccumulator(seed)
        source.accumulate(sampler, columns)
        return cls.from_sampler(source, sampler)

    @property
    def is_complete(self) -> bool:
        """Whether `rows` holds every row."""
        return len(self.rows) == self.source_row_count


def collect_all_rows(source: BatchSource, columns: Sequence[str]) -> Batch:
    """Load a source into memory."""
    collector = _BatchCollector()
    source.accumulate(collector, columns)
    if not collector.batches:
        return Batch(pl.DataFrame())
    return Batch(concatenate_batches(collector.batches).frame.rechunk())


class _BatchCollector:
    def __init__(self) -> None:
        self.batches: list[Batch] = []

    def create_empty(self) -> Self:
        return type(self)()

    def update(self, batch: Batch) -> None:
        self.batches.append(batch)

    def merge(self, other: Self) -> None:
        self.batches += other.batches
