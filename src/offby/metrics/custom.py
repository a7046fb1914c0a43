"""A metric defined by the caller's per-row loss function."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from offby.array_types import FloatArray
from offby.errors import InputError
from offby.metrics.base import Metric, Residuals

LossFunction = Callable[[FloatArray, FloatArray], Any]


class CustomMetric(Metric):
    """The weighted mean of ``loss(actual, predicted)``."""

    unit, ideal_value, domain = "none", None, "a finite loss"

    def __init__(self, name: str, loss: LossFunction, *, greater_is_better: bool) -> None:
        self.name = self.label = name
        self.loss = loss
        self.direction = "maximize" if greater_is_better else "minimize"

    def compute_row_statistics(self, residuals: Residuals) -> Sequence[FloatArray]:
        # The copies let the function modify its arguments.
        values = np.asarray(self.loss(residuals.actual.copy(), residuals.predicted.copy()))
        if values.shape != residuals.actual.shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"The loss of metric {self.name!r} returned {values.dtype} values of shape "
                f"{values.shape} for {len(residuals.actual):,} rows. "
                "It must return one number for each row, not their mean."
            )
        return (values.astype(np.float64, copy=False),)
