import numpy as np

import offby

RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(50, 10, 600)
ACCURATE, EQUALLY_ACCURATE, NOISY = ACTUAL + RNG.normal(size=(3, 600)) * [[1], [1], [2]]


def compare_pair(predicted, baseline, actual=ACTUAL):
    return offby.evaluate(actual, predicted, against={"old": baseline}).comparisons[0]


def test_text_opens_with_verdict():
    assert compare_pair(ACCURATE, NOISY).text.startswith("Better than old")
    assert compare_pair(NOISY, ACCURATE).text.startswith("Worse than old")


def test_unclear_text_states_required_rows():
    comparison = compare_pair(ACCURATE, EQUALLY_ACCURATE)
    assert f"about {comparison.rows_needed:,} rows would settle it" in comparison.text
    assert "at least 6" in compare_pair([1, 2], [2, 3], [0, 1]).text


def test_text_explains_disagreement_of_mae_and_rmse():
    heavy_tailed = ACTUAL + np.where(np.arange(600) % 100, 0.1, 30)
    text = compare_pair(heavy_tailed, ACCURATE).text
    assert "usual miss is smaller, and its big misses are larger" in text
    text = compare_pair(ACCURATE, heavy_tailed).text
    assert "usual miss is larger, and its big misses are smaller" in text
    assert "disagree" not in compare_pair(ACCURATE, NOISY).text


def test_headline_opens_with_least_favorable_comparison():
    baselines = {"weak": ACTUAL + 9, "prod": ACTUAL + 1}
    report = offby.evaluate(ACTUAL, ACTUAL + 2, against=baselines)
    assert report.verdict == "actual: worse than prod, with MAE 2 against 1 (100% worse)."


def test_report_says_why_mae_does_not_decide():
    report = offby.evaluate([0, 0, 0, 1, 2], [0.5] * 5, against=[0] * 5)
    assert "RMSE alone decides: actual is 0 in over half" in str(report)
    assert "RMSE alone decides" in str(offby.check(report))


def test_identical_predictions_are_called_the_same():
    report = offby.evaluate(ACTUAL, ACTUAL + 2, against={"prod": ACTUAL + 2})
    assert report.verdict == "actual: the same as prod, with MAE 2."
    assert report.comparisons[0].text.startswith("The same as prod")


def test_close_percentages_keep_their_unit():
    report = offby.evaluate([100], [111.59], against={"old": [112.11]}, metrics="mape")
    assert "MAPE 11.59% against 12.11%" in report.verdict
