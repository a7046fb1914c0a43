import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS

import offby

rng = np.random.default_rng(0)
PREDICTED = 2 * rng.normal(size=2000)
ACTUAL = PREDICTED + rng.normal(size=2000)


def compute_half_width(interval):
    return (interval.high - interval.low) / 2


def test_bias_interval_matches_t_interval():
    expected = stats.ttest_1samp(ACTUAL - PREDICTED, 0).confidence_interval()
    assert offby.evaluate(ACTUAL, PREDICTED).intervals["bias"] == pytest.approx(expected, rel=1e-3)


def test_grouped_interval_matches_cluster_robust_ols():
    groups = np.arange(2000) % 100
    error = ACTUAL - PREDICTED + np.random.default_rng(1).normal(size=100)[groups]
    peer = OLS(error, np.ones(2000)).fit(
        cov_type="cluster", cov_kwds={"groups": groups}, use_t=True
    )
    report = offby.evaluate(PREDICTED + error, PREDICTED, group=groups)
    assert compute_half_width(report.intervals["bias"]) == pytest.approx(
        np.ptp(peer.conf_int()) / 2, 0.02
    )
    assert report.unit == "groups of group"


@pytest.mark.parametrize("weight", [None, rng.exponential(size=2000)], ids=["even", "weighted"])
def test_interval_widths_match_bootstrap(weight):
    samples = np.random.default_rng(1).integers(2000, size=(1000, 2000))
    resampled = [
        offby.score(
            ACTUAL[indices],
            PREDICTED[indices],
            sample_weight=None if weight is None else weight[indices],
        )
        for indices in samples
    ]
    for key, interval in offby.evaluate(ACTUAL, PREDICTED, sample_weight=weight).intervals.items():
        standard_error = np.std([getattr(scores, key) for scores in resampled])
        assert compute_half_width(interval) == pytest.approx(1.96 * standard_error, rel=0.08), key


def test_duplicates_within_group_leave_intervals_unchanged():
    actual, predicted = ACTUAL[:50], PREDICTED[:50]
    copied = offby.evaluate(actual.repeat(9), predicted.repeat(9), group=np.arange(450) // 9)
    for key, interval in offby.evaluate(actual, predicted).intervals.items():
        assert copied.intervals[key] == pytest.approx(interval)


def test_intervals_stay_within_metric_range():
    intervals = offby.evaluate([1, 2, 3, 400], [1.1, 2, 3, 100]).intervals
    assert min(intervals[key].low for key in ("mae", "mse", "rmse")) >= 0
    assert intervals["r2"].high <= 1


@pytest.mark.parametrize(
    ("actual", "options"),
    [([1], {}), ([1, 5], {"sample_weight": [0, 3]}), ([1, 5], {"group": [7, 7]})],
)
def test_single_cluster_has_no_interval(actual, options):
    intervals = offby.evaluate(actual, [0] * len(actual), **options).intervals
    assert all(math.isnan(bound) for interval in intervals.values() for bound in interval)
