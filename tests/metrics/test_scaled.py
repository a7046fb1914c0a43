import numpy as np
import pytest

import offby
from offby.metrics.base import Residuals
from offby.metrics.registry import MASE, RMSSE
from offby.metrics.summary import summarize_groups, summarize_rows

ROW_COUNT = 120
SCALES = np.array([2.0, np.nan, 50.0, 0.5, 7.0])
RNG = np.random.default_rng(0)
SERIES, GROUPS = RNG.integers(4, size=ROW_COUNT), RNG.integers(3, size=ROW_COUNT)
ACTUAL, PREDICTED = RNG.normal(size=(2, ROW_COUNT))
WEIGHT = RNG.uniform(0.5, 2, ROW_COUNT)

parametrize_metric = pytest.mark.parametrize(
    "metric", [MASE.bind_scales(SCALES), RMSSE.bind_scales(SCALES)], ids=["mase", "rmsse"]
)


def compute_expected(metric, weight):
    losses = np.abs(ACTUAL - PREDICTED) ** metric.power
    return np.mean([
        np.average(losses, weights=weight * (index == SERIES)) ** (1 / metric.power) / SCALES[index]
        for index in (0, 2, 3)
    ])  # fmt: skip


@parametrize_metric
def test_merged_value_is_mean_over_series_with_scale(metric):
    first, second = (
        summarize_rows([metric], ACTUAL[rows], PREDICTED[rows], WEIGHT[rows], SERIES[rows])
        for rows in (slice(3), slice(3, None))
    )
    value = first.merge(second).compute_value(metric)
    assert value == pytest.approx(compute_expected(metric, WEIGHT), rel=1e-12)


@parametrize_metric
@pytest.mark.parametrize("group_count", [4, 10_000], ids=["dense", "sparse"])
def test_group_values_survive_scatter_and_selection(metric, group_count):
    summary = summarize_groups([metric], GROUPS, 3, ACTUAL, PREDICTED, WEIGHT, SERIES)
    scattered = summary.scatter_groups(np.array([3, 0, 1]), group_count)
    values = scattered.select_groups(np.array([3, 0, 1, 2])).compute_value(metric)
    expected = [compute_expected(metric, WEIGHT * (group == GROUPS)) for group in range(3)]
    np.testing.assert_allclose(values, [*expected, np.nan], rtol=1e-12)


@parametrize_metric
def test_influence_matches_finite_difference_within_series(metric):
    summary = summarize_rows([metric], ACTUAL, PREDICTED, WEIGHT, SERIES)
    influence = summary.compute_influence(metric, Residuals(ACTUAL, PREDICTED, series=SERIES), 1.0)
    first, second = np.flatnonzero(SERIES == 3)[:2]
    shifted = WEIGHT.copy()
    shifted[[first, second]] += [1e-6, -1e-6]
    slope = (compute_expected(metric, shifted) - compute_expected(metric, WEIGHT)) / 1e-6
    assert (influence[first] - influence[second]) / WEIGHT.sum() == pytest.approx(slope, rel=1e-5)
    assert influence @ WEIGHT == pytest.approx(0, abs=1e-9)


def test_score_of_arrays_rejects_mase():
    with pytest.raises(offby.InputError, match="history"):
        offby.score([1, 2], [2, 2], metrics="mase")
