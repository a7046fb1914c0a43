import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import offby

ROW_COUNT = 600
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(50, 10, ROW_COUNT)
ACCURATE, EQUALLY_ACCURATE, NOISY = ACTUAL + RNG.normal(size=(3, ROW_COUNT)) * [[1], [1], [2]]


def compare_pair(predicted, baseline, actual=ACTUAL, **options):
    return offby.evaluate(actual, predicted, against={"old": baseline}, **options).comparisons[0]


def test_comparison_matches_paired_t_test():
    better, worse = compare_pair(ACCURATE, NOISY), compare_pair(NOISY, ACCURATE)
    errors, baseline_errors = abs(ACTUAL - ACCURATE), abs(ACTUAL - NOISY)
    excess = errors - baseline_errors
    assert (better.verdict, worse.verdict, better.rows_needed) == ("better", "worse", None)
    assert better.mae_change == pytest.approx(excess.mean()) == -worse.mae_change
    rmse, baseline_rmse = np.sqrt(np.mean([errors**2, baseline_errors**2], axis=1))
    assert better.rmse_change == pytest.approx(rmse - baseline_rmse)
    assert (better.share_won, better.share_lost) == ((excess < 0).mean(), (excess > 0).mean())
    expected = stats.ttest_rel(errors, baseline_errors).confidence_interval(0.955)
    assert better.interval == pytest.approx(expected, rel=1e-3)
    assert [row.id for row in better.lost] == [
        f"index {index}" for index in np.argsort(-excess)[:3]
    ]


def test_rmse_change_interval_matches_bootstrap():
    indices = np.random.default_rng(1).integers(ROW_COUNT, size=(2000, ROW_COUNT))
    rmse, baseline_rmse = (
        np.sqrt(((ACTUAL - predicted)[indices] ** 2).mean(axis=1))
        for predicted in (ACCURATE, NOISY)
    )
    width = np.ptp(compare_pair(ACCURATE, NOISY).rmse_interval)
    assert width == pytest.approx(4 * np.std(rmse - baseline_rmse), rel=0.06)


def test_rows_needed_matches_power_formula():
    comparison = compare_pair(ACCURATE, EQUALLY_ACCURATE)
    excess = abs(ACTUAL - ACCURATE) - abs(ACTUAL - EQUALLY_ACCURATE)
    expected = (stats.norm.ppf([1 - 0.045 / 2, 0.8]).sum() * excess.std() / excess.mean()) ** 2
    assert comparison.verdict == "unclear"
    assert comparison.rows_needed == pytest.approx(expected, rel=0.06)


def test_identical_predictions_tie():
    comparison = compare_pair(ACCURATE, ACCURATE)
    assert (comparison.verdict, comparison.rows_needed) == ("unclear", None)
    assert (comparison.lost, comparison.share_won) == ((), 0)


def test_intervals_are_corrected_for_baseline_count():
    report = offby.evaluate(ACTUAL, ACCURATE, against=[EQUALLY_ACCURATE, NOISY, NOISY, NOISY])
    single_width = np.ptp(compare_pair(ACCURATE, EQUALLY_ACCURATE).interval)
    expected_ratio = stats.norm.isf(0.045 / 8) / stats.norm.isf(0.045 / 2)
    ratio = np.ptp(report.comparisons[0].interval) / single_width
    assert ratio == pytest.approx(expected_ratio, rel=0.01)


@pytest.mark.parametrize(("row_count", "verdict"), [(1, "unclear"), (5, "unclear"), (6, "better")])
def test_verdict_requires_six_rows(row_count, verdict):
    actual = np.arange(row_count)
    comparison = compare_pair(actual + 1, actual + 2, actual)
    assert (comparison.verdict, comparison.testable) == (verdict, row_count >= 6)


def test_gain_in_one_cluster_is_unclear():
    shop = np.arange(ROW_COUNT) % 10
    baseline = np.where(shop == 0, ACTUAL + 8, ACCURATE)
    assert compare_pair(ACCURATE, baseline).verdict == "better"
    assert compare_pair(ACCURATE, baseline, group=shop).verdict == "unclear"


def test_loss_in_every_cluster_is_clear_whatever_their_scales():
    shop = np.arange(ROW_COUNT) % 20
    errors = (ACCURATE - ACTUAL) * 1.6**shop
    worse = compare_pair(ACTUAL + 1.3 * errors, ACTUAL + errors, group=shop)
    better = compare_pair(ACTUAL + errors, ACTUAL + 1.3 * errors, group=shop)
    assert (worse.verdict, better.verdict) == ("worse", "better")
    assert 0 < worse.interval.low < worse.mae_change < worse.interval.high
    assert better.interval == pytest.approx([-worse.interval.high, -worse.interval.low])


def test_weights_apply_to_verdict_and_share_won():
    is_even = np.arange(ROW_COUNT) % 2 == 0
    predicted, baseline = ACTUAL + np.where(is_even, 1, 2), ACTUAL + np.where(is_even, 2, 1)
    comparison = compare_pair(predicted, baseline, sample_weight=np.where(is_even, 3, 1))
    assert (comparison.verdict, comparison.share_won) == ("better", 0.75)


def test_missing_baseline_prediction_drops_row_for_both_models():
    report = offby.evaluate([1, 2, 3], [9, 2, 4], against=[None, 1, 2], missing="drop")
    assert (report.scores.mae, report.scores.dropped, report.comparisons[0].scores.n) == (0.5, 1, 2)


def test_worse_segment_is_reported():
    shop = np.random.default_rng(1).choice(list("abcdef"), ROW_COUNT)
    table = {"y": ACTUAL, "p": np.where(shop == "c", ACTUAL + 6, ACCURATE), "shop": shop}
    comparison = compare_pair("p", NOISY, "y", data=table)
    assert [lead.columns for lead in comparison.worse_segments] == [("shop",)]


def test_named_metric_decides_verdict():
    high = ACCURATE + 1.28  # the 90% quantile
    assert compare_pair(high, ACCURATE).verdict == "worse"
    comparison = compare_pair(high, ACCURATE, metrics=["pinball:0.9", "mae"])
    losses = [
        mean_pinball_loss([ACTUAL], [each], alpha=0.9, multioutput="raw_values")
        for each in (high, ACCURATE)
    ]
    assert comparison.verdict == "better"
    expected = stats.ttest_rel(*losses).confidence_interval(0.955)
    assert comparison.changes[0].interval == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("metric", ["r2", "within:1", "bias", "wape", "rmsle"])
def test_verdict_follows_direction_of_metric(metric):
    assert compare_pair(ACCURATE, NOISY + 1, metrics=metric).verdict == "better"
    assert compare_pair(NOISY - 1, ACCURATE, metrics=metric).verdict == "worse"


def test_order_statistic_has_no_verdict():
    comparison = compare_pair(ACCURATE, NOISY, metrics="median_ae")
    assert (comparison.verdict, comparison.testable) == ("unclear", False)


def test_rmse_alone_can_decide():
    same_mae = ACTUAL + abs(ACCURATE - ACTUAL).mean()
    assert compare_pair(ACCURATE, same_mae).verdict == "worse"
    assert compare_pair(same_mae, ACCURATE).verdict == "better"


def test_clear_gain_in_mae_is_unclear_if_rmse_is_far_worse():
    one_outlier = np.where(np.arange(ROW_COUNT) == 0, ACTUAL + 80, ACCURATE)
    comparison = compare_pair(one_outlier, NOISY)
    assert [change.verdict for change in comparison.changes] == ["better", "unclear"]
    assert comparison.verdict == compare_pair(NOISY, one_outlier).verdict == "unclear"
