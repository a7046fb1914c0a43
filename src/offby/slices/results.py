"""Results of the lead search. `offby.reporting` fills the text fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

import numpy as np

from offby.array_types import BooleanArray
from offby.io.opening import open_table, require_local
from offby.io.options import ReadOptions
from offby.io.parsing.views import ParsedFrame
from offby.results import Interval, ScoredRow
from offby.slices.predicates import Condition, Predicate

ExclusionReason = Literal["identifier", "ambiguous_date", "derived", "leak", "prediction"]
# A column holds a value such as 0 for "unknown"; predictions vary without the actual values; or
# errors are large at one value of a number, and not at the adjacent ones.
Corruption = Literal["placeholder", "decoupled", "isolated"]


@dataclass(frozen=True)
class Bar:
    """Plain error statistics of the rows in one value, or range of values, of a lead's column."""

    rows: int
    bias: float
    mae: float
    marked: bool  # whether the lead is about these rows
    predicate: Predicate | None = field(repr=False)  # None for the complement of a segment
    label: str = ""


@dataclass(frozen=True, kw_only=True)
class SliceEffect:
    """The rows that match `predicate`. Errors are in the units of the target."""

    predicate: Predicate
    row_count: int
    value: float  # see `Lead.effect`
    interval: Interval
    mean_error: float
    mean_interval: Interval
    other_mean_error: float  # of the rows that do not match
    ratio: float
    is_proportional: bool = False  # whether the error grows in proportion to the prediction
    # The mean error without extreme rows and those that a finding explains, if they distort it.
    regular_mean_error: float | None = None


@dataclass(frozen=True)
class Lead:
    """A pattern that predicts the errors of rows which had no part in fitting it."""

    kind: str
    columns: tuple[str, ...]
    gain: float  # fraction of the squared error that the lead explains
    examples: tuple[ScoredRow, ...]
    bars: tuple[Bar, ...]
    features: tuple[str, ...]  # feature specifications for `fit`
    slices: tuple[SliceEffect, ...]  # the main slice first
    confirmed: bool = True  # False if correlated rows leave too few independent ones for a test
    is_pattern: bool = False  # whether it spans a whole column, rather than one segment
    exceeds_slices: bool = False  # whether much of `gain` lies outside of what `slices` describe
    unused_columns: tuple[str, ...] | None = None  # not among the model's features, if known
    scatter_ratio: float = 1.0  # absolute error relative to rows with similar predictions
    corruption: Corruption | None = None  # if set, `gain` is the excess error of the rows
    baseline_name: str | None = None  # the baseline model of a lead of kind "worse"
    where: str = ""
    text: str = ""

    @property
    def rows(self) -> int:
        """The number of rows that `where` describes."""
        return self.slices[0].row_count

    @property
    def mean_error(self) -> float:
        """The mean of actual − predicted in those rows, weighted if the rows are."""
        return self.slices[0].mean_error

    @property
    def ratio(self) -> float:
        """Σ actual / Σ predicted in those rows, or NaN if the predictions sum to 0."""
        return self.slices[0].ratio

    @property
    def effect(self) -> float:
        """The mean error in those rows, net of the overall bias and of stronger leads.

        For the kinds "scatter" and "worse", it is the excess absolute error.
        """
        return self.slices[0].value

    @property
    def interval(self) -> Interval:
        """The 95% confidence interval of `effect`."""
        return self.slices[0].interval

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions that those rows meet."""
        return self.slices[0].predicate.conditions

    def compute_mask(self, data: Any, **options: Unpack[ReadOptions]) -> BooleanArray:
        """Return True for each row of `data` that `where` describes.

        Parameters
        ----------
        data, **options
            As in `score`: a data frame, a mapping of columns or a path, and how to read it.

        Returns
        -------
        numpy.ndarray of bool

        Raises
        ------
        InputError
            If `data` lacks one of `columns`, or is a Spark table.
        """
        predicate = self.slices[0].predicate
        required_columns = [[name] for name in predicate.columns]
        table = open_table(data, required_columns, None, options, drop_missing=False)
        require_local("compute_mask", table)
        names = {table.resolve_column(name): name for name in predicate.columns}
        frames = (frame.rename(names) for frame in table.iter_frames(list(names)))
        masks = [predicate.compute_mask(ParsedFrame(frame)) for frame in frames]
        return np.concatenate([np.zeros(0, bool), *masks])


@dataclass(frozen=True)
class Search:
    """What the search covered, and how much it could explain, in fractions of the squared error."""

    columns: tuple[str, ...]
    exclusions: Mapping[str, ExclusionReason]
    tested: bool  # whether there were enough rows for a search
    lead_count: int
    predictable: float = 0.0  # from all columns together, or 0 if that is not significant
    covered: float = 0.0  # by the leads
    detectable: float = 1.0  # a smaller cause is missed in more than about one search in five
    regular_share: float = 1.0  # outside extreme rows and those that a finding explains
    left_out: Mapping[str, str] = field(default_factory=dict)  # `exclusions` as text
    text: str = ""
    details: str = ""  # lists the searched and excluded columns
