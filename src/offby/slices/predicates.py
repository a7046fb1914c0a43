"""Conditions on one column, and their conjunctions."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from offby.array_types import BooleanArray
from offby.io.parsing.labels import match_phrase
from offby.io.parsing.views import ColumnView, ParsedFrame


@dataclass(frozen=True)
class _ViewCondition:
    view: ColumnView

    @property
    def column(self) -> str:
        """The name of the column that the condition reads."""
        return self.view.column


@dataclass(frozen=True)
class InRange(_ViewCondition):
    """The value lies in the half-open interval [low, high)."""

    low: float
    high: float
    levels: tuple[float, ...]  # the distinct values of a low-cardinality column, else empty
    is_integer: bool

    @property
    def is_point(self) -> bool:
        """Whether it matches only `low`, among the many values of its column."""
        return self.high == math.nextafter(self.low, math.inf)

    def compute_mask(self, frame: ParsedFrame) -> BooleanArray:
        """Return True for each matching row."""
        values = frame.get_values(self.view).to_numpy()
        return np.asarray((values >= self.low) & (values < self.high))


@dataclass(frozen=True)
class IsIn(_ViewCondition):
    """The value is one of `labels`."""

    labels: tuple[str, ...]

    def compute_mask(self, frame: ParsedFrame) -> BooleanArray:
        """Return True for each matching row."""
        indices, labels = frame.factorize_labels(self.column)
        return labels.is_in(self.labels).fill_null(value=False).to_numpy().take(indices)


@dataclass(frozen=True)
class IsMissing(_ViewCondition):
    """The value is null."""

    def compute_mask(self, frame: ParsedFrame) -> BooleanArray:
        """Return True for each matching row."""
        return frame.get_values(self.view).is_null().to_numpy()


@dataclass(frozen=True)
class ContainsPhrase(_ViewCondition):
    """The text contains a word or a two-word phrase."""

    phrase: str

    def compute_mask(self, frame: ParsedFrame) -> BooleanArray:
        """Return True for each matching row."""
        return match_phrase(frame.get_values(self.view), self.phrase).to_numpy()


Condition = InRange | IsIn | IsMissing | ContainsPhrase


def create_equality_condition(view: ColumnView, value: float) -> InRange:
    """Return the condition that the numeric `view` equals `value`."""
    return InRange(view, value, math.nextafter(value, math.inf), (value,), is_integer=False)


@dataclass(frozen=True)
class Predicate:
    """A conjunction of conditions."""

    conditions: tuple[Condition, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """The distinct columns that the conditions read."""
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    def compute_mask(self, frame: ParsedFrame) -> BooleanArray:
        """Return True for each row that matches every condition."""
        masks = [condition.compute_mask(frame) for condition in self.conditions]
        return reduce(np.logical_and, masks)
