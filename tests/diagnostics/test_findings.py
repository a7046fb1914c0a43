"""Each finding is reported for its own fault, and for no other."""

import numpy as np
import pytest
from statsmodels.api import OLS, add_constant

import offby
from offby.examples import priced_sales

ROW_COUNT = 1000
RNG = np.random.default_rng(0)
SIGNAL, NOISE = RNG.uniform(20, 80, ROW_COUNT), 4 * RNG.normal(size=ROW_COUNT)
ACTUAL = SIGNAL + NOISE


def get_findings(actual, predicted, **options):
    report = offby.evaluate(actual, predicted, leads=False, **options)
    return {finding.code: finding.values for finding in report.findings}


def add_outliers(count, offset, values=ACTUAL):
    values = values.copy()
    values[np.linspace(5, len(values) - 5, count).astype(int)] += offset
    return values


def fit_slope(predicted):
    return pytest.approx(np.polyfit(predicted, ACTUAL, 1)[0])


@pytest.mark.parametrize(
    ("actual", "predicted", "code", "expected"),
    [
        (ACTUAL, SIGNAL + 3, "bias", {"bias": pytest.approx(NOISE.mean() - 3)}),
        (ACTUAL, SIGNAL - 3, "bias", {"bias": pytest.approx(NOISE.mean() + 3)}),
        (ACTUAL, ACTUAL + 5.1, "bias", {"bias": pytest.approx(-5.1), "share": pytest.approx(1)}),
        (ACTUAL, 50 + (SIGNAL - 50) / 1.5, "slope", {"slope": fit_slope(SIGNAL / 1.5)}),
        (ACTUAL, 50 + (SIGNAL - 50) * 1.5, "slope", {"slope": fit_slope(SIGNAL * 1.5)}),
        (SIGNAL + NOISE * (SIGNAL / 50) ** 2, SIGNAL, "error_grows", {"allows_logarithm": True}),
        (add_outliers(1, 150), SIGNAL, "few_rows_carry_error", {"row_count": 1}),
        (add_outliers(3, 150), SIGNAL, "few_rows_carry_error", {"row_count": 3}),
        (ACTUAL, ACTUAL, "suspiciously_perfect", {"is_exact": True}),
        (ACTUAL, ACTUAL + NOISE / 1e4, "suspiciously_perfect", {"is_exact": False}),
        (ACTUAL[:29], SIGNAL[:29], "too_few_rows", {"cause": "rows", "count": 29}),
        (np.full(ROW_COUNT, 0.1), 0.1 + NOISE, "r2_undefined", {"row_count": ROW_COUNT}),
    ],
)
def test_fault_has_exactly_one_finding(actual, predicted, code, expected):
    findings = get_findings(actual, predicted)
    assert list(findings) == [code]
    assert {key: findings[code][key] for key in expected} == expected


def test_error_in_proportion_to_prediction_has_no_finding():
    assert get_findings(SIGNAL + NOISE * SIGNAL / 50, SIGNAL) == {}


def test_logarithm_is_not_advised_for_target_with_zeros():
    actual = np.append(0, (SIGNAL + NOISE * (SIGNAL / 50) ** 2)[1:])
    assert not get_findings(actual, SIGNAL)["error_grows"]["allows_logarithm"]


def test_long_tail_without_gap_has_no_outliers():
    errors = np.random.default_rng(0).lognormal(0, 1.2, 20_000) * np.resize([1, -1], 20_000)
    predicted = np.random.default_rng(1).normal(0, 50, 20_000)
    assert "few_rows_carry_error" not in get_findings(predicted + errors, predicted)


@pytest.mark.parametrize(("offset", "expected"), [(0, []), (-20, ["bias"])])
def test_lead_replaces_only_the_findings_that_it_explains(offset, expected):
    is_faulty = np.arange(ROW_COUNT) % 5 == 0
    predicted = SIGNAL + 25 * is_faulty - offset
    report = offby.evaluate(SIGNAL, predicted, data={"faulty": is_faulty})
    assert report.leads[0].columns == ("faulty",)
    assert [each.code for each in report.findings if each.code in ("bias", "slope")][:1] == expected


def test_outliers_that_a_lead_covers_are_not_reported():
    report = offby.evaluate("price", "predicted", data=priced_sales())
    assert report.leads[0].columns == ("screen",)
    assert "few_rows_carry_error" not in [finding.code for finding in report.findings]


def test_reversed_predictions_lose_to_mean():
    findings = get_findings(ACTUAL, 100 - SIGNAL)
    assert list(findings) == ["loses_to_mean", "slope"]
    assert findings["loses_to_mean"]["baseline_rmse"] == pytest.approx(ACTUAL.std())
    assert findings["slope"]["slope"] == fit_slope(-SIGNAL)


NO_FAULT_CASES = {
    "well specified": (ACTUAL, SIGNAL),
    "30 rows": (ACTUAL[-30:], SIGNAL[-30:]),
    "small bias": (ACTUAL, SIGNAL + 0.3),
    "mean": (ACTUAL, np.full(ROW_COUNT, ACTUAL.mean())),
    "decreasing variance": (SIGNAL + NOISE * 50 / SIGNAL, SIGNAL),
    "Laplace": (SIGNAL + RNG.laplace(size=ROW_COUNT), SIGNAL),
    "10% contamination": (add_outliers(100, 30) - 3, SIGNAL),
    "ratings": (np.round(ACTUAL / 10), np.round(SIGNAL / 10)),
}


@pytest.mark.parametrize("case", NO_FAULT_CASES)
def test_no_findings_without_fault(case):
    assert get_findings(*NO_FAULT_CASES[case]) == {}


@pytest.mark.parametrize(
    ("predicted", "transform"),
    [
        (np.log(SIGNAL), "log"),
        (np.log10(SIGNAL), "log10"),
        (np.log2(SIGNAL), "log2"),
        (np.exp(SIGNAL), "exp"),
        (np.sqrt(SIGNAL), "sqrt"),
        (-SIGNAL, "negation"),
        (SIGNAL / 1000, "unit"),
        (SIGNAL * 100, "unit"),
        ((SIGNAL - 50) / SIGNAL.std(), "standardization"),
    ],
)
def test_other_scale_suppresses_dependent_findings(predicted, transform):
    findings = get_findings(ACTUAL, predicted)
    assert list(findings) == ["other_scale", "loses_to_mean"]
    assert findings["other_scale"]["transform"] == transform
    assert findings["other_scale"]["corrected_mae"] == pytest.approx(abs(NOISE).mean(), rel=0.05)


def test_logarithm_is_detected_for_noisy_model_of_skewed_target():
    logarithms = np.random.default_rng(1).normal(10, 1, ROW_COUNT)
    findings = get_findings(np.exp(logarithms + NOISE / 8), logarithms)
    assert findings["other_scale"]["transform"] == "log"


def test_slope_agrees_with_robust_regression():
    outcomes = set()
    for rows in np.split(np.arange(ROW_COUNT), 20):
        actual = ACTUAL[rows] + 0.1 * (SIGNAL[rows] - 50)
        t_value = (
            OLS(actual - SIGNAL[rows], add_constant(SIGNAL[rows])).fit(cov_type="HC3").tvalues[1]
        )
        if not 2.9 < t_value < 3.2:  # in this range the degrees of freedom decide
            outcomes.add(("slope" in get_findings(actual, SIGNAL[rows]), t_value > 3))
    assert outcomes == {(True, True), (False, False)}


def test_high_leverage_row_is_outlier_not_slope():
    assert list(get_findings(ACTUAL, add_outliers(1, 400, SIGNAL))) == ["few_rows_carry_error"]


def test_many_outliers_are_counted_to_half_of_squared_error():
    actual = add_outliers(20, 35)
    squares = np.sort((actual - SIGNAL) ** 2)[::-1]
    values = get_findings(actual, SIGNAL)["few_rows_carry_error"]
    assert values["share"] == pytest.approx(squares[: values["row_count"]].sum() / squares.sum())
    assert len(values["examples"]) == 3 < values["row_count"] <= 20


def test_outliers_are_counted_in_large_table():
    predicted = np.random.default_rng(1).normal(0, 100, 150_000)
    actual = add_outliers(5, 5000, predicted + np.random.default_rng(2).normal(size=150_000))
    report = offby.evaluate(actual, predicted, leads=False)
    assert report.rests_on == 5
    assert np.isfinite(report.intervals["rmse"]).all()


def test_demo_has_dominant_outliers():
    assert "few_rows_carry_error" in get_findings("price", "predicted", data=priced_sales())


def test_long_tail_is_not_outliers():
    # Laplace quantiles: the largest ten hold over a third of the squared error.
    magnitudes = -np.log((np.arange(300) + 0.5) / 300)
    errors = np.random.default_rng(1).permutation(magnitudes * np.tile([1, -1], 150))
    assert get_findings(SIGNAL[:300] + errors, SIGNAL[:300]) == {}


def test_large_weight_is_not_outlier():
    findings = get_findings(ACTUAL, SIGNAL, sample_weight=add_outliers(2, 1000, np.ones(ROW_COUNT)))
    assert findings == {"too_few_rows": {"cause": "weights", "count": 4}}


def test_zero_weight_rows_are_ignored():
    actual = add_outliers(20, 1e6)
    assert get_findings(actual, SIGNAL, sample_weight=actual < 1000) == {}


def test_few_clusters_are_reported():
    findings = get_findings(ACTUAL, SIGNAL, group=np.arange(ROW_COUNT) % 3)
    assert findings["too_few_rows"] == {"cause": "clusters", "count": 3}
