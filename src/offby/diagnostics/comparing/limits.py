"""The limits of a gate, parsed from keywords such as ``max_mae``."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from offby.errors import InputError, format_option
from offby.metrics.base import Metric
from offby.metrics.registry import FAMILIES, get_metric
from offby.statistics.paired import is_tie


@dataclass(frozen=True)
class Limit:
    """An inclusive upper or lower bound on a metric."""

    metric: Metric
    is_upper: bool
    bound: float

    @property
    def name(self) -> str:
        """The keyword, with the metric's full name."""
        return f"{'max' if self.is_upper else 'min'}_{self.metric.name}"

    def is_satisfied(self, value: float) -> bool:
        """Return whether `value` is within the bound. An upper bound limits the size of a bias."""
        if self.is_upper and self.metric.direction == "zero":
            value = abs(value)
        is_within = value <= self.bound if self.is_upper else value >= self.bound
        return is_within or is_tie(value, self.bound)


def parse_limits(keywords: Mapping[str, object], metrics: Sequence[Metric]) -> list[Limit]:
    """Convert each ``max_NAME`` or ``min_NAME`` that is not None.

    NAME is a registered metric, one of `metrics`, or the family of exactly one of `metrics`.
    """
    limits = []
    for keyword, value in keywords.items():
        side, _, name = keyword.partition("_")
        if side not in ("max", "min"):
            raise TypeError(f"check() got an unexpected keyword argument {keyword!r}")
        if value is not None:
            metric = _resolve_metric(keyword, name, metrics)
            bound = parse_bound(keyword, value, is_fraction=metric.unit == "fraction")
            limits.append(Limit(metric, side == "max", bound))
    return limits


def parse_bound(keyword: str, value: object, *, is_fraction: bool) -> float:
    """Return a finite number. If `is_fraction`, a percentage such as ``"5%"`` is accepted too."""
    option, number = format_option(keyword), value
    if is_fraction and isinstance(value, str) and value.endswith("%"):
        try:
            number = float(value[:-1]) / 100
        except ValueError:
            number = None
    elif is_fraction and isinstance(value, int) and 1 < value <= 100:
        raise InputError(
            f"{option} is a fraction, so {value} would mean {100 * value:,}%. Write "
            f"{format_option(keyword, f'{value}%')} or {format_option(keyword, value / 100)}."
        )
    if isinstance(number, bool) or not (isinstance(number, Real) and math.isfinite(number)):
        raise InputError(f"{option} must be a finite number, not {value!r}.")
    return float(number)


def _resolve_metric(keyword: str, name: str, metrics: Sequence[Metric]) -> Metric:
    for metric in metrics:
        if metric.name.replace("-", "_") == name:
            return metric
    if name not in FAMILIES:
        try:
            return get_metric(name)
        except InputError as error:
            raise InputError(f"{format_option(keyword)} names no metric. {error}") from None
    members = [metric for metric in metrics if isinstance(metric, FAMILIES[name])]
    if len(members) != 1:
        example = f"{name}:{FAMILIES[name].example}"
        raise InputError(
            f"{format_option(keyword)} needs exactly one {name} metric, and there are "
            f"{len(members)}. Name one, as in {format_option('metrics', example)}."
        )
    return members[0]
