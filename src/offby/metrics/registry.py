"""The metrics by name. A new metric needs one registration line."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from offby.errors import InputError
from offby.formatting import format_list
from offby.metrics import deviance, linear, order, percentage, piecewise, scaled, squared
from offby.metrics.base import Metric, MetricFamily

REGISTRY: dict[str, Metric] = {}
FAMILIES: dict[str, type[MetricFamily]] = {}  # metrics named FAMILY:ARGUMENT

MetricSpecs = str | Metric | Iterable[str | Metric] | None
MetricT = TypeVar("MetricT", bound=Metric)


def register_metric(metric: MetricT) -> MetricT:
    """Add `metric` to the registry, and return it."""
    REGISTRY[metric.name] = metric
    return metric


def register_family(family: type[MetricFamily]) -> None:
    """Add a metric that takes a parameter to the registry."""
    FAMILIES[family.family] = family


def list_metric_names() -> list[str]:
    """Return the name of every metric, with an example argument for each family."""
    return [*REGISTRY, *(f"{name}:{family.example}" for name, family in FAMILIES.items())]


@lru_cache
def get_metric(name: str) -> Metric:
    """Return the metric with this `name`, such as ``"mae"`` or ``"pinball:0.9"``."""
    family, separator, argument = (part.strip() for part in name.lower().partition(":"))
    if family in FAMILIES:
        return FAMILIES[family](argument)
    if family not in REGISTRY or separator:
        names = format_list(list_metric_names(), "or", max_items=99)
        raise InputError(f"Unknown metric {name!r}. Use {names}.")
    return REGISTRY[family]


def resolve_metrics(specs: MetricSpecs) -> tuple[Metric, ...]:
    """Return the distinct metrics that one or several names or `Metric` objects specify."""
    metrics: dict[str, Metric] = {}
    is_single = isinstance(specs, str) or not isinstance(specs, Iterable | None)
    for spec in [specs] if is_single else specs or ():  # type: ignore[union-attr]
        metric = get_metric(spec) if isinstance(spec, str) else spec
        if not isinstance(metric, Metric):
            raise InputError(
                f"metrics holds a {type(spec).__name__}. "
                "Pass a metric name, or wrap a loss function with offby.make_metric."
            )
        if metrics.setdefault(metric.name, metric) is not metric and not isinstance(spec, str):
            raise InputError(f"Two metrics are named {metric.name!r}. Rename one.")
    return tuple(metrics.values())


MAE = register_metric(linear.MeanAbsoluteError())
MSE = register_metric(squared.MeanSquaredError())
RMSE = register_metric(squared.RootMeanSquaredError())
R2 = register_metric(squared.CoefficientOfDetermination())
BIAS = register_metric(linear.Bias())
MAX_ERROR = register_metric(order.MaximumError())
MEDIAN_AE = register_metric(order.MedianAbsoluteError())
MAPE = register_metric(percentage.MeanAbsolutePercentageError())
SMAPE = register_metric(percentage.SymmetricPercentageError())
WAPE = register_metric(percentage.WeightedAbsolutePercentageError())
register_metric(deviance.RootMeanSquaredLogError())
register_metric(squared.ExplainedVariance())
register_metric(deviance.PoissonDeviance())
register_metric(deviance.GammaDeviance())
MASE = register_metric(scaled.ScaledError("mase", "MASE", 1))
RMSSE = register_metric(scaled.ScaledError("rmsse", "RMSSE", 2))
register_family(deviance.TweedieDeviance)
register_family(piecewise.PinballLoss)
register_family(piecewise.HuberLoss)
register_family(piecewise.WithinTolerance)

# A backtest without a history is scaled by its own values. These cannot be requested by name.
SCALED_MAE = scaled.ScaledError("scaled_mae", "Scaled MAE", 1)
SCALED_RMSE = scaled.ScaledError("scaled_rmse", "Scaled RMSE", 2)

DEFAULT_METRICS = (MAE, MSE, RMSE, R2)
REPORTED_METRICS = (*DEFAULT_METRICS, BIAS)
