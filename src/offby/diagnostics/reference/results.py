"""The result of a comparison with a reference table. `reporting` fills the text fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from offby.results import Interval
from offby.slices.predicates import Predicate
from offby.statistics.paired import MetricChange, Verdict

DriverKind = Literal["mix", "within", "new_level"]


@dataclass(frozen=True, kw_only=True)
class Driver:
    """One part of a change, and the rows that it is about.

    Attributes
    ----------
    kind
        ``"mix"`` if such rows became more or less frequent, ``"within"`` if their errors changed,
        and ``"new_level"`` if the reference has none of them.
    columns, where
        The columns and the condition that select the rows.
    contribution
        The part of `Change.difference`, in the units of the metric.
    reference_share, current_share
        The weighted fraction of each table that the rows are.
    reference, current
        The metric on those rows of each table, or NaN if there are none.
    """

    kind: DriverKind
    predicate: Predicate = field(repr=False)
    contribution: float
    reference_share: float
    current_share: float
    reference: float
    current: float
    where: str = ""
    text: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that select the rows."""
        return self.predicate.columns


class GroupChange(NamedTuple):
    """The change in each deciding metric in one group, and the test of whether it is clear."""

    changes: Sequence[MetricChange]
    tests: Sequence[MetricChange]


@dataclass(frozen=True, kw_only=True)
class Change:
    """The change in a metric from the reference rows to the current rows.

    Attributes
    ----------
    mix
        The part of `difference` that is due to different rows, new levels included.
    drivers
        The largest parts, largest first.
    reference_only, current_only
        The columns that one table lacks.
    disjoint_columns
        The columns whose values the reference almost never has, so that no rows are alike in them.
    """

    test: MetricChange = field(repr=False)
    mix: float
    drivers: tuple[Driver, ...]
    reference_only: tuple[str, ...]
    current_only: tuple[str, ...]
    disjoint_columns: tuple[str, ...]
    # For gates: the changes in the deciding metrics, overall and by group label.
    deciding: tuple[MetricChange, ...] = field(repr=False)
    groups: Mapping[str, GroupChange] = field(repr=False)
    text: str = ""

    @property
    def metric(self) -> str:
        """The name of the metric."""
        return self.test.metric.name

    @property
    def reference(self) -> float:
        """The metric on the reference rows."""
        return self.test.baseline_value

    @property
    def current(self) -> float:
        """The metric on the current rows."""
        return self.test.value

    @property
    def difference(self) -> float:
        """`current` − `reference`."""
        return self.test.difference

    @property
    def interval(self) -> Interval:
        """The confidence interval of `difference`."""
        return self.test.interval

    @property
    def verdict(self) -> Verdict:
        """One of "better", "worse" and "unclear"."""
        return self.test.verdict

    @property
    def within(self) -> float:
        """The part of `difference` that is due to different errors on like rows."""
        return self.difference - self.mix
