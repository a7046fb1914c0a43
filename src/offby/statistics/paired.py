"""Verdicts on the difference in a metric, and the rule by which a gate fails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from offby.metrics.base import Metric
from offby.metrics.registry import MAE
from offby.results import Interval
from offby.statistics.sign_flip import ClusterEffects
from offby.statistics.standard_errors import InfluenceSums, StandardError

Verdict = Literal["better", "worse", "unclear", "mixed"]

# Slightly under 5%, so that the approximations of a t interval keep false verdicts below 5%.
ALPHA = 0.045
# With fewer than 6 clusters, winning in all of them has a two-sided sign-test p-value above 5%.
MIN_EFFECTIVE_COUNT = 5.5
DEFAULT_MAX_WORSE = 0.05
# A second metric or test decides alone only at this fraction of alpha, to keep the total under 5%.
_SECONDARY_ALPHA_FRACTION = 0.2
_POWER_Z_SCORE = 0.8416  # the normal quantile for 80% power


@dataclass(frozen=True)
class MetricChange:
    """The difference between two values of a metric, tested at significance level `alpha`.

    `baseline_mae` is the scale of a metric whose ideal is 0 from either side, such as the bias.
    """

    metric: Metric
    value: float
    baseline_value: float
    standard_error: StandardError
    alpha: float = ALPHA
    baseline_mae: float = math.nan
    cluster_effects: tuple[ClusterEffects, ...] = field(default=(), compare=False, repr=False)

    @property
    def difference(self) -> float:
        """`value` − `baseline_value`; of their magnitudes, if the ideal is 0 from either side."""
        if self.metric.direction == "zero":
            return abs(self.value) - abs(self.baseline_value)
        return self.value - self.baseline_value

    @cached_property
    def interval(self) -> Interval:
        """The t interval of `difference`, with a bound from a sign-flip test if that excludes 0."""
        low, high = self.standard_error.compute_interval(self.difference, self.alpha)
        if low < 0 < high and (effects := self.cluster_effects):
            alpha = self.alpha * _SECONDARY_ALPHA_FRACTION
            low = max(low, min(each.compute_lower_bound(alpha) for each in effects))
            high = min(high, -min(each.negate().compute_lower_bound(alpha) for each in effects))
        return Interval(low, high)

    @property
    def degradation(self) -> float:
        """The fraction by which `value` is worse than `baseline_value`; negative if it is better.

        R² is taken as the unexplained fraction, because 0.99 is ten times as far off as 0.999.
        """
        metric, scale = self.metric, abs(self.baseline_value)
        if metric.direction == "zero":
            scale = self.baseline_mae
        elif metric.unit == "explained_variance":
            scale = 1 - self.baseline_value
        loss = -self.difference if metric.direction == "maximize" else self.difference
        if math.isnan(loss):
            return math.nan
        if is_tie(self.value, self.baseline_value) or abs(loss) <= 1e-12 * scale:
            return 0.0
        return loss / scale if scale else math.copysign(math.inf, loss)

    @property
    def is_testable(self) -> bool:
        """Whether there are enough independent clusters for a verdict."""
        return self.standard_error.effective_count >= MIN_EFFECTIVE_COUNT

    @property
    def verdict(self) -> Verdict:
        """Whether `value` is significantly better or worse than `baseline_value`."""
        low, high = self.interval
        if not (self.is_testable and self.degradation and (low > 0 or high < 0)):
            return "unclear"
        return "worse" if self.degradation > 0 else "better"

    def swap_models(self) -> "MetricChange":
        """Return the change of the baseline model against the model."""
        effects = tuple(each.negate() for each in self.cluster_effects)
        return replace(
            self, value=self.baseline_value, baseline_value=self.value, cluster_effects=effects
        )

    def exceeds_tolerance(self, max_worse: float) -> bool:
        """Return whether `degradation` is undefined or, beyond rounding, above `max_worse`."""
        return not (self.degradation <= max_worse or is_tie(self.degradation, max_worse))

    def estimate_required_rows(self, row_count: int) -> int | None:
        """Return the row count that detects `difference` with 80% power, to two digits."""
        error = self.standard_error
        if error.is_by_cutoff or not (
            self.degradation and math.isfinite(error.value + self.difference)
        ):
            return None
        margin = replace(error, degrees_of_freedom=1e6).compute_margin(self.alpha)
        growth = ((margin + _POWER_Z_SCORE * error.value) / self.difference) ** 2
        required = row_count * max(growth, 2 * MIN_EFFECTIVE_COUNT / error.effective_count, 1.5)
        return math.ceil(float(f"{required:.2g}"))


def is_tie(value: float, other: float) -> bool:
    """Return whether two scores differ only by floating-point rounding."""
    return math.isclose(value, other, rel_tol=1e-12)


def compute_change(sums: InfluenceSums, metric: Metric, model: int, alpha: float) -> MetricChange:
    """Compare the reference model of `sums` with the model at index `model`, as its baseline."""
    baseline = sums.summaries[model]
    change = MetricChange(
        metric=metric,
        value=float(sums.summaries[sums.reference_model].compute_value(metric)),
        baseline_value=float(baseline.compute_value(metric)),
        standard_error=sums.compute_standard_error(metric, model, is_paired=True),
        alpha=alpha,
        baseline_mae=float(baseline.compute_value(MAE)),
    )
    if not (sums.clusterings and math.isfinite(change.difference)):
        return change
    return replace(
        change, cluster_effects=sums.list_cluster_effects(metric, model, change.difference)
    )


def combine_verdicts(changes: Sequence[MetricChange]) -> Verdict:
    """Return one verdict for `changes`, of which the first is in the primary metric.

    Clear changes in opposite directions are "mixed". A clear change is "unclear" if another
    metric's estimate is materially opposite.
    """
    primary, *others = changes
    if primary.verdict == "unclear":
        others = [replace(each, alpha=each.alpha * _SECONDARY_ALPHA_FRACTION) for each in others]
    verdicts = {change.verdict for change in (primary, *others)} - {"unclear"}
    if len(verdicts) != 1:
        return "mixed" if verdicts else "unclear"
    [verdict] = verdicts
    if verdict == "worse":
        changes = [change.swap_models() for change in changes]
    is_opposed = any(change.exceeds_tolerance(DEFAULT_MAX_WORSE) for change in changes)
    return "unclear" if is_opposed else verdict


def find_regressions(changes: Sequence[MetricChange], max_worse: float) -> list[MetricChange]:
    """Return the `changes` that fail a gate: clearly worse, or over `max_worse` worse."""
    return [
        each for each in changes if each.verdict == "worse" or each.exceeds_tolerance(max_worse)
    ]
