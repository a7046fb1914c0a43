"""Standard errors and intervals from sums of influences, by the delta method.

The sum of the squared influences gives the standard error, and that of their fourth powers gives
its degrees of freedom. With clusters, the sum of the influences in each takes the role of a row.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from offby.array_types import FloatArray
from offby.metrics.base import Metric
from offby.metrics.registry import BIAS, MAE, RMSE
from offby.metrics.summary import MetricSummary
from offby.results import Interval
from offby.statistics.distributions import compute_t_quantile
from offby.statistics.sign_flip import ClusterEffects

WEIGHT_INDEX = 0  # the first term is the constant 1, whose sums are those of the weights


@dataclass(frozen=True)
class StandardError:
    """A standard error, its degrees of freedom, and the effective count of independent clusters."""

    value: float
    degrees_of_freedom: float
    effective_count: float
    is_by_cutoff: bool = False  # if so, it shrinks with more cutoffs, and not with more rows

    def compute_margin(self, alpha: float = 0.05) -> float:
        """Return the margin of error at significance level `alpha`."""
        return self.value * compute_t_quantile(alpha, self.degrees_of_freedom)

    def compute_interval(self, estimate: float, alpha: float = 0.05) -> Interval:
        """Return the symmetric interval around `estimate`."""
        margin = self.compute_margin(alpha)
        return Interval(estimate - margin, estimate + margin)


class Term(NamedTuple):
    """A metric of the model at index `model`, or its difference from the reference model.

    A term with `is_loss` sums the difference in each row's loss, instead of an influence.
    """

    metric: Metric
    model: int = 0
    is_paired: bool = False
    is_loss: bool = False


class ClusterSums(NamedTuple):
    """The sums of each term (first axis) in each non-empty cluster (second axis)."""

    sums: FloatArray
    is_sequential: bool
    is_declared: bool  # false for clusters that were inferred from the row order
    overlap_factor: float | None = None  # for blocks of cutoffs; see `overlap`


@dataclass(frozen=True)
class InfluenceSums:
    """The summary of each model on one set of rows, and the sums of the influences of each term."""

    summaries: Sequence[MetricSummary]
    reference_model: int
    term_indices: Mapping[Term, int]
    scales: FloatArray  # by which the influences of each term were divided
    power_sums: FloatArray  # of squares, and of fourth powers
    weight_cube_sum: float
    clusterings: Sequence[ClusterSums]

    @property
    def row_count(self) -> int:
        """The number of rows, which is also the sum of the normalized weights."""
        return int(self.summaries[0].moments.row_count)

    @property
    def effective_row_count(self) -> float:
        """Kish's effective sample size."""
        return float(self.row_count**2 / self.power_sums[0, WEIGHT_INDEX])

    @property
    def variance_inflation(self) -> float:
        """The ratio of the cluster-robust variance to that for independent rows; at least 1."""
        ratios = [
            sum_even_powers(clustering.sums[index])[0] / self.power_sums[0, index]
            for clustering in self.clusterings
            for index in (self.term_indices[Term(BIAS)], self.term_indices[Term(MAE)])
            if self.power_sums[0, index] > 0
        ]
        return float(max([1.0, *ratios]))

    def drop_inferred_clusters(self) -> Self:
        """Return the sums for declared clusters only, which do not depend on the row order."""
        return replace(self, clusterings=[each for each in self.clusterings if each.is_declared])

    def compute_standard_error(
        self, metric: Metric, model: int = 0, *, is_paired: bool = False
    ) -> StandardError:
        """Return the standard error with the largest margin over the clusterings, if any.

        It is NaN for an order statistic, and for a metric that is undefined on these rows.
        """
        if metric.is_order_statistic or not self.summaries[0].moments.weight:
            return StandardError(math.nan, math.nan, 0.0)
        index = self.term_indices[Term(metric, model, is_paired)]
        row_count, scale = self.row_count, float(self.scales[index])
        if not self.clusterings:
            weight_sums = self.power_sums[0, WEIGHT_INDEX], self.weight_cube_sum
            return _estimate_error(self.power_sums[:, index], weight_sums, row_count, scale)
        errors = []
        for sums, is_sequential, _, overlap_factor in self.clusterings:
            totals, weights = sums[index], sums[WEIGHT_INDEX]
            weight_sums = sum_even_powers(weights)[0], np.einsum("i,i,i", *[weights] * 3)
            factor = _compute_lag_correction(totals) if is_sequential else 1.0
            factor = max(factor, overlap_factor or 1.0)
            error = _estimate_error(sum_even_powers(totals), weight_sums, row_count, scale * factor)
            if overlap_factor:  # unequal blocks of cutoffs widen the margin, but still allow a test
                error = replace(error, effective_count=len(totals), is_by_cutoff=True)
            errors.append(error)
        return max(errors, key=lambda error: (math.isnan(error.value), error.compute_margin()))

    @np.errstate(all="ignore")
    def list_cluster_effects(
        self, metric: Metric, model: int, difference: float
    ) -> tuple[ClusterEffects, ...]:
        """Split the paired `difference` among the clusters of each clustering, by their losses.

        The result is empty for blocks of cutoffs, whose signs are not independent.
        """
        index = self.term_indices.get(Term(metric, model, is_paired=True, is_loss=True))
        if index is None or any(each.overlap_factor for each in self.clusterings):
            return ()
        effects = []
        for clustering in self.clusterings:
            losses, weights = clustering.sums[index], clustering.sums[WEIGHT_INDEX] / self.row_count
            if not 0 < abs(total := losses.sum()) < math.inf:
                return ()
            effects.append(ClusterEffects(losses / total * difference, weights))
        return tuple(effects)

    def compute_intervals(self, metrics: Iterable[Metric], model: int = 0) -> dict[str, Interval]:
        """Return the 95% interval of each of `metrics`, by name."""
        return {metric.name: self._compute_interval(metric, model) for metric in metrics}

    @np.errstate(all="ignore")
    def _compute_interval(self, metric: Metric, model: int) -> Interval:
        value = float(self.summaries[model].compute_value(metric))
        error = self.compute_standard_error(metric, model)
        if metric.direction == "zero" or metric.ideal_value is None or math.isnan(error.value):
            return error.compute_interval(value)
        if metric.direction == "maximize" and metric.unit == "fraction":
            return compute_wilson_interval(value, error)
        if metric.unit == "explained_variance":
            # An outlying error also inflates the variance of the actual values, which hides it
            # from this metric's influences. The degrees of freedom of RMSE do reflect it.
            limit = self.compute_standard_error(RMSE, model).degrees_of_freedom
            error = replace(error, degrees_of_freedom=min(error.degrees_of_freedom, limit))
        # The distance from the ideal value is right-skewed, so the interval is for its logarithm.
        distance = value - metric.ideal_value
        factor = np.exp(error.compute_margin() / (abs(distance) or 1.0))
        bounds = metric.ideal_value + distance / factor, metric.ideal_value + distance * factor
        return Interval(*sorted(map(float, bounds)))


def sum_even_powers(values: FloatArray) -> FloatArray:
    """Return the sums of the squares and of the fourth powers."""
    squares = values * values
    return np.array([squares.sum(), np.einsum("i,i", squares, squares)])


def compute_wilson_interval(
    proportion: float, error: StandardError, alpha: float = 0.05
) -> Interval:
    """Return Wilson's interval at the sample size that `error` implies (Korn and Graubard)."""
    variance = proportion * (1 - proportion)
    count = variance / error.value**2 if error.value and variance > 1e-12 else error.effective_count
    # The score interval already accounts for the kurtosis of a proportion.
    width = compute_t_quantile(alpha, error.effective_count - 1) ** 2 / count
    center = (proportion + width / 2) / (1 + width)
    margin = np.sqrt(width * (variance + width / 4)) / (1 + width)
    return Interval(*map(float, np.clip([center - margin, center + margin], 0, 1)))


def _compute_lag_correction(totals: FloatArray) -> float:
    """Return the factor for covariance between adjacent blocks (Bartlett kernel, one lag)."""
    covariance = float(totals[1:] @ totals[:-1])
    return math.sqrt(1 + covariance / float(totals @ totals)) if covariance > 0 else 1.0


def _estimate_error(
    power_sums: FloatArray, weight_sums: tuple[float, float], row_count: int, scale: float
) -> StandardError:
    """Estimate a standard error. `weight_sums` has Σw² and Σw³, where Σw is `row_count`."""
    square_sum, fourth_power_sum = map(float, power_sums)
    weight_square_sum, weight_cube_sum = map(float, weight_sums)
    count = row_count * row_count / weight_square_sum
    if count < 1.001:
        return StandardError(math.nan, math.nan, count)
    # Satterthwaite: the variance estimate has a relative variance that grows with the kurtosis.
    relative_variance = 0.0
    if square_sum:
        relative_variance = fourth_power_sum / square_sum / square_sum
        relative_variance -= (count - 3) / (count - 1) / count
    degrees_of_freedom = count - 1
    if relative_variance > 0:
        degrees_of_freedom = min(degrees_of_freedom, 2 / relative_variance)
    # Each cluster's leverage shrinks its residual. With equal weights this factor is (n − 1) / n.
    shrinkage = 1 - 2 * weight_cube_sum / weight_square_sum / row_count + 1 / count
    value = scale * math.sqrt(square_sum / shrinkage) / row_count
    return StandardError(float(value), max(degrees_of_freedom, 1.0), count)
