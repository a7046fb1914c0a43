import numpy as np

import offby


def test_failure_states_limit_and_worst_row():
    report = offby.evaluate([410, 600, 620, 470], [401, 625, 625, 737])
    result = offby.check(report, max_rmse=100)
    for text in (str(result), result.to_markdown()):
        assert "it must be at most 100" in text
        assert "267 too high" in text


def test_narrow_failure_shows_distinguishing_digits():
    assert "1.00004" in offby.check(offby.evaluate([1.00004], [0]), max_mae=1).checks[0].text


def test_undefined_score_is_named():
    [check] = offby.check(offby.evaluate([5, 5, 5], [5, 5, 5]), min_r2=-1e9).checks
    assert "undefined" in check.text


def check_errors(errors, baseline_errors, **options):
    actual = np.random.default_rng(0).normal(50, 10, len(errors))
    baseline = {"prod": actual + baseline_errors}
    return offby.check(offby.evaluate(actual, actual + errors, against=baseline, **options))


def test_unclear_failure_says_what_would_settle_it():
    [check] = check_errors(np.tile([1, 4], 5), np.tile([3, 1], 5)).checks
    assert check.text == "MAE is 2.5 against 2 for prod: 25% worse, RMSE 30% worse (unclear)"
    assert "over the 5% that max_worse= allows" in check.advice
    assert f"about {check.comparison.rows_needed} rows would settle it" in check.advice


def test_mixed_failure_asks_for_metric():
    [check] = check_errors(np.where(np.arange(400) % 20, 0.1, 9), np.ones(400)).checks
    assert 'metrics="mae" or metrics="rmse"' in check.advice


def test_many_groups_are_abridged_to_the_worst():
    group = np.arange(600) % 30
    result = check_errors(1.1 + group, np.ones(600), by=group)
    lines = [line for line in str(result).splitlines() if line.startswith("  FAIL")]
    assert (len(lines), "by 29" in lines[1], "23 more groups" in lines[-1]) == (9, True, True)
    assert result.to_text(verbose=True).count("FAIL") == 32
