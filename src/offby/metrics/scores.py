"""The scores that every result reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offby.errors import InputError
from offby.metrics.base import Metric
from offby.metrics.moments import Moments
from offby.metrics.registry import MAX_ERROR, REPORTED_METRICS
from offby.metrics.summary import MetricSummary

SCORE_METRICS = (*REPORTED_METRICS, MAX_ERROR)  # the fields of `Scores` after `dropped`


@dataclass(frozen=True)
class Scores:
    """The scores of a set of predictions. An undefined score is NaN.

    Attributes
    ----------
    n
        The number of scored rows.
    dropped
        The number of rows dropped under ``missing="drop"``.
    mae, mse, rmse, r2
        Mean absolute error, mean squared error, its root, and R² about the mean of these rows.
    bias
        The mean of actual − predicted: negative when predictions are too high.
    max_error
        The largest absolute error among rows with positive weight.
    metrics
        The value of each metric that was requested with ``metrics=``, by name.
    approximate
        The names in `metrics` whose values are approximate: a median of over 2²⁰ streamed rows.
    outputs
        With several outputs, the scores of each by name. The other attributes are then their
        means, except that `n` is their minimum, and `dropped` and `max_error` their maximum.
    """

    n: int
    dropped: int
    mae: float
    mse: float
    rmse: float
    r2: float
    bias: float
    max_error: float
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)
    approximate: tuple[str, ...] = ()
    outputs: Mapping[str, "Scores"] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        fields = [
            f"{name}={value!r}" for name, value in vars(self).items() if value not in ({}, ())
        ]
        return f"Scores({', '.join(fields)})"

    def get_value(self, metric: Metric) -> float:
        """Return the value of `metric`."""
        name = metric.name
        return float(self.metrics[name] if name in self.metrics else getattr(self, name))

    def to_dict(self) -> dict[str, Any]:
        """Return the scores as strict JSON values, with None for an undefined score."""
        values = {
            "n": self.n, "dropped": self.dropped, "mae": self.mae, "mse": self.mse,
            "rmse": self.rmse, "r2": self.r2, "bias": self.bias, "max_error": self.max_error,
        }  # fmt: skip
        optional = {
            "metrics": _replace_undefined(self.metrics),
            "approximate": list(self.approximate),
            "outputs": {name: scores.to_dict() for name, scores in self.outputs.items()},
        }
        return _replace_undefined(values) | {key: value for key, value in optional.items() if value}


def _replace_undefined(values: Mapping[str, float]) -> dict[str, Any]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}


@np.errstate(all="ignore")
def compute_score_columns(summary: MetricSummary, metrics: Sequence[Metric] = ()) -> dict[str, Any]:
    """Return `SCORE_METRICS` and `metrics` by name: scalars, or arrays over groups."""
    moments = summary.moments
    factor = np.where(moments.weight > 0, 1.0, np.nan)[()]
    return {
        metric.name: factor * metric.compute_value(summary.get_means(metric), moments)
        for metric in (*SCORE_METRICS, *metrics)
    }


def compute_scores(
    summary: MetricSummary | Moments, dropped: int = 0, metrics: Sequence[Metric] = ()
) -> Scores:
    """Return the scores of one set of rows. `Moments` suffice if all `metrics` are fused."""
    if isinstance(summary, Moments):
        summary = MetricSummary(summary)
    values = {name: float(value) for name, value in compute_score_columns(summary, metrics).items()}
    return Scores(
        n=int(summary.moments.row_count),
        dropped=dropped,
        mae=values["mae"],
        mse=values["mse"],
        rmse=values["rmse"],
        r2=values["r2"],
        bias=values["bias"],
        max_error=values["max_error"],
        metrics={metric.name: values[metric.name] for metric in metrics},
        approximate=tuple(metric.name for metric in metrics if summary.is_approximate(metric)),
    )


def average_scores(outputs: Mapping[str, Scores]) -> Scores:
    """Combine the scores of several outputs, as `Scores.outputs` describes."""
    parts = list(outputs.values())
    means = {
        metric.name: sum(part.get_value(metric) for part in parts) / len(parts)
        for metric in REPORTED_METRICS
    }
    means["max_error"] = max(part.max_error for part in parts)
    for name in parts[0].metrics.keys() - means.keys():
        means[name] = sum(part.metrics[name] for part in parts) / len(parts)
    return Scores(
        n=min(part.n for part in parts),
        dropped=max(part.dropped for part in parts),
        mae=means["mae"],
        mse=means["mse"],
        rmse=means["rmse"],
        r2=means["r2"],
        bias=means["bias"],
        max_error=means["max_error"],
        metrics={name: means[name] for name in parts[0].metrics},
        approximate=tuple(dict.fromkeys(name for part in parts for name in part.approximate)),
        outputs=outputs,
    )


def require_rows(moments: Moments, dropped: int = 0) -> None:
    """Raise `InputError` if `moments` has no rows, has no weight, or overflowed."""
    if not moments.row_count:
        cause = f"all {dropped:,} were dropped" if dropped else "the input is empty"
        raise InputError(f"There are no rows to score: {cause}. Provide at least one complete row.")
    if not moments.weight:
        raise InputError("Every weight is zero. Give at least one row a positive weight.")
    sums = (moments.weight, moments.mae, moments.mean_square, moments.variance)
    if not all(map(math.isfinite, sums)):
        raise InputError(
            "The values or weights are too large to subtract or add in floating point. "
            "Divide them by a power of ten."
        )
