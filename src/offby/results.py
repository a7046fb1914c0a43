"""Result types that several packages produce. `reporting` turns them into text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "info"]


class Interval(NamedTuple):
    """A 95% confidence interval. Both bounds are NaN if it is undefined."""

    low: float
    high: float


@dataclass(frozen=True)
class ScoredRow:
    """One row, identified by its id or location."""

    id: str
    actual: float
    predicted: float
    error: float


@dataclass(frozen=True)
class Note:
    """Something that was skipped or assumed while reading a table."""

    code: str
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Finding:
    """One detected problem.

    Attributes
    ----------
    code
        The stable identifier of the kind of problem.
    severity
        ``"error"`` if the scores are probably invalid, ``"warning"`` if the model has a fault,
        and ``"info"`` otherwise.
    columns
        The input columns that the finding is about.
    values
        The evidence. Its keys depend on `code`.
    text
        The sentence for the report, which `reporting` attaches.
    """

    code: str
    severity: Severity
    columns: tuple[str, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    text: str = ""
