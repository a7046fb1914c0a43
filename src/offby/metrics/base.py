"""The `Metric` interface.

A metric is a smooth function of the weighted means of per-row statistics. Means merge, which gives
streaming, groups and Spark. The gradient gives each row's influence, and so intervals and paired
comparisons.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.errors import InputError
from offby.metrics.moments import Moments
from offby.metrics.states import Grouping, MetricState, RowMeans

Direction = Literal["minimize", "maximize", "zero"]
Unit = Literal["target", "squared_target", "fraction", "explained_variance", "none"]
Means = Sequence[Any]  # one scalar, or one array over groups, for each row statistic


@dataclass(frozen=True)
class Residuals:
    """Actual values and predictions, with derived arrays that metrics share.

    `moments` describes all rows of the table or group. Only the scaled arrays use it.
    `series` is the series index of each row of a backtest.
    """

    actual: FloatArray
    predicted: FloatArray
    moments: Moments = field(default_factory=Moments)
    series: IntegerArray | None = None

    @cached_property
    def error(self) -> FloatArray:
        """Actual − predicted."""
        return self.actual - self.predicted

    @cached_property
    def absolute_error(self) -> FloatArray:
        """The absolute value of `error`."""
        return np.abs(self.error)

    @cached_property
    def scaled_squared_error(self) -> FloatArray:
        """The statistic whose mean is `Moments.mean_square`."""
        scaled: FloatArray = self.error / self.moments.error_scale
        return np.square(scaled, out=scaled)

    @cached_property
    def scaled_squared_deviation(self) -> FloatArray:
        """The statistic whose mean is `Moments.variance`."""
        moments = self.moments
        scaled: FloatArray = (self.actual - moments.anchor - moments.offset) / moments.actual_scale
        return np.square(scaled, out=scaled)


class Metric(ABC):
    """A regression metric.

    Attributes
    ----------
    name
        The identifier in options and JSON.
    label
        The name in reports.
    direction
        Which values are better: lower, higher, or closer to 0.
    unit
        The unit of the value, which determines its formatting.
    ideal_value
        The value for perfect predictions, or None if it is unknown.
    domain
        The requirement on each row, for error messages. It is empty if there is none.
    is_fused
        Whether `Moments` holds the means, so that the metric needs no state of its own.
    is_order_statistic
        Whether the value is a quantile of the row statistic. It then has no gradient.
    is_monotonic_in_loss
        Whether, on the same rows, the model with the lower mean of `compute_loss` is the better.
    """

    name: str
    label: str
    direction: Direction = "minimize"
    unit: Unit = "target"
    ideal_value: float | None = 0.0
    domain = ""
    is_fused = False
    is_order_statistic = False
    is_monotonic_in_loss = True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metric) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Metric({self.name!r})"

    def validate_inputs(self, residuals: Residuals) -> BooleanArray | None:
        """Return a mask of the rows inside the metric's domain, or None to accept finite losses."""
        return None

    @abstractmethod
    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        """Return the per-row statistics whose weighted means determine the metric."""

    def compute_loss(self, residuals: Residuals) -> FloatArray:
        """Return the value by which rows are ranked: the higher, the worse."""
        values = self.compute_row_statistics(residuals)[0]
        return -values if self.direction == "maximize" else values

    def create_state(self, residuals: Residuals, grouping: Grouping) -> MetricState:
        """Summarize the rows. A row outside the domain makes the means of its group NaN."""
        statistics = self.compute_row_statistics(residuals)
        if (is_valid := self.validate_inputs(residuals)) is not None and not is_valid.all():
            statistics = [np.where(is_valid, values, np.nan) for values in statistics]
        means = np.array([grouping.compute_means(values) for values in statistics])
        return RowMeans(grouping.total_weight, means)

    def get_means(self, state: Any, moments: Moments) -> Means:
        """Return the means of the row statistics from `state`, or from `moments` if fused."""
        return tuple(state.means)

    def compute_value(self, means: Means, moments: Moments) -> Any:
        """Return the metric from the `means` of its row statistics."""
        return means[0]

    def compute_gradient(self, means: Means, moments: Moments) -> Sequence[Any]:
        """Return the partial derivatives of `compute_value` with respect to `means`."""
        return (1.0,)

    def compute_influence(
        self, state: Any, moments: Moments, residuals: Residuals, scale: Any
    ) -> FloatArray:
        """Return each row's first-order effect on the metric, divided by `scale`."""
        means = self.get_means(state, moments)
        gradient = self.compute_gradient(means, moments)
        statistics = self.compute_row_statistics(residuals)
        first, *others = (
            (values - mean) * (slope / scale)
            for values, mean, slope in zip(statistics, means, gradient, strict=True)
        )
        influence: FloatArray = sum(others, first)
        return influence


class MetricFamily(Metric):
    """A metric with one numeric `parameter`, named as in ``pinball:0.9``."""

    family: str
    family_label: str
    parameter_range: str  # for error messages
    example: str

    def __init__(self, argument: str) -> None:
        self.name, self.label = f"{self.family}:{argument}", f"{self.family_label} {argument}"
        try:
            self.parameter = self.parse_parameter(argument)
        except ValueError:
            self.parameter = math.nan
        if not (math.isfinite(self.parameter) and self.is_valid_parameter(self.parameter)):
            raise InputError(
                f"The metric {self.name.rstrip(':')!r} needs {self.parameter_range} after a colon, "
                f"as in {self.family}:{self.example}."
            )

    def parse_parameter(self, argument: str) -> float:
        """Convert the text after the colon, or raise `ValueError`."""
        return float(argument)

    @abstractmethod
    def is_valid_parameter(self, value: float) -> bool:
        """Return whether the finite `value` is in `parameter_range`."""
