"""Each named fault is found with its value, and healthy predictions have none."""

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import offby
from offby.aggregation import sample

ROW_COUNT = 2000
FAULT_CODES = {
    "sentinel_actual", "capped_actual", "repeated_prediction", "unit_mismatch", "lagged_prediction",
}  # fmt: skip
RNG = np.random.default_rng(0)
PREDICTED = RNG.lognormal(6, 0.6, ROW_COUNT)
ACTUAL = PREDICTED * (1 + 0.1 * RNG.normal(size=ROW_COUNT))
IS_FAULTY = RNG.random(ROW_COUNT) < 0.03
WALK = 100 + RNG.normal(size=ROW_COUNT).cumsum()


def find_faults(actual, predicted, **options):
    report = offby.evaluate(actual, predicted, leads=False, **options)
    return [finding for finding in report.findings if finding.code in FAULT_CODES]


def assert_rows_match(finding, actual, predicted, mask):
    errors = actual - predicted
    assert finding.values["row_count"] == mask.sum()
    assert finding.values["share"] == pytest.approx((errors[mask] ** 2).sum() / (errors**2).sum())
    assert finding.values["remainder"].mae == pytest.approx(np.abs(errors[~mask]).mean())


@pytest.mark.parametrize("value", [-9999, -1, 0, 99999, -32768])
def test_sentinel_actual_is_found(value):
    actual = np.where(IS_FAULTY, value, ACTUAL)
    [finding] = find_faults(actual, PREDICTED)
    assert (finding.code, finding.values["value"]) == ("sentinel_actual", value)
    assert_rows_match(finding, actual, PREDICTED, IS_FAULTY)


def test_sentinel_replaces_its_symptoms_in_report():
    predicted = np.arange(200.0)
    actual = np.where(predicted % 10 == 3, -9999, predicted + np.resize([1, -1], 200))
    findings = offby.evaluate(actual, predicted).to_dict()["findings"]
    assert [finding["code"] for finding in findings] == ["sentinel_actual", "loses_to_mean"]
    assert findings[0]["values"]["remainder"]["mae"] == 1
    assert "-9,999" in findings[0]["text"]


def test_small_fault_does_not_hide_larger_bias():
    actual = np.where(np.arange(ROW_COUNT) < 10, -9999, ACTUAL + 2000)
    codes = [finding.code for finding in offby.evaluate(actual, PREDICTED).findings]
    assert {"sentinel_actual", "bias"} <= set(codes)


@pytest.mark.parametrize(("bound", "low", "high"), [("maximum", None, 900), ("minimum", 300, None)])
def test_capped_actual_is_found(bound, low, high):
    actual = ACTUAL.clip(low, high)
    [finding] = find_faults(actual, PREDICTED)
    assert (finding.code, finding.values["bound"]) == ("capped_actual", bound)
    assert_rows_match(finding, actual, PREDICTED, actual == (low or high))


@pytest.mark.parametrize("cap", [850, 999])
def test_cap_that_model_has_learned_is_not_sentinel(cap):
    actual = np.where(cap - 30 < ACTUAL, cap, ACTUAL)
    [finding] = find_faults(actual, np.minimum(PREDICTED, 0.9 * cap))
    assert (finding.code, finding.values["value"]) == ("capped_actual", cap)


def test_learned_cap_does_not_hide_lead_among_high_predictions():
    is_affected = IS_FAULTY & (np.median(PREDICTED) < PREDICTED)
    predicted = np.minimum(np.where(is_affected, 0.7, 1) * PREDICTED, 690)
    table = pl.DataFrame({"y": ACTUAL.clip(max=700), "p": predicted, "flag": is_affected})
    report = offby.evaluate("y", "p", data=table)
    assert "capped_actual" in [finding.code for finding in report.findings]
    assert report.leads[0].columns == ("flag",)


@pytest.mark.parametrize("value", [0, ACTUAL.mean()])
@pytest.mark.parametrize("step", [1e-9, 50])
def test_repeated_prediction_is_found_among_distinct_or_repeated_values(value, step):
    predicted = np.where(IS_FAULTY, value, np.round(PREDICTED / step) * step)
    [finding] = find_faults(ACTUAL, predicted)
    assert (finding.code, finding.values["value"]) == ("repeated_prediction", value)
    assert_rows_match(finding, ACTUAL, predicted, IS_FAULTY)


SEGMENTS = {
    "label": (np.where(IS_FAULTY, "x", RNG.choice(["a", "b"], ROW_COUNT)), IS_FAULTY),
    "code": (np.where(IS_FAULTY, 2, RNG.choice([1, 3], ROW_COUNT)), IS_FAULTY),
    "missing": (np.where(IS_FAULTY, np.nan, RNG.random(ROW_COUNT)), IS_FAULTY),
    "date": (np.datetime64("2020-01-01") + np.arange(ROW_COUNT), np.arange(ROW_COUNT) >= 1777),
    "majority": (np.where(IS_FAULTY, "x", "a"), ~IS_FAULTY),
}


@pytest.mark.parametrize("factor", [100, 0.001, 2.20462])
@pytest.mark.parametrize("name", SEGMENTS)
def test_unit_mismatch_is_found(name, factor):
    source, mask = SEGMENTS[name]
    actual = np.where(mask, factor * ACTUAL, ACTUAL)
    table = pl.DataFrame({"source": source, "size": PREDICTED**0.5, "error": actual - PREDICTED})
    [finding] = find_faults(actual, PREDICTED, data=table)
    assert (finding.code, finding.columns) == ("unit_mismatch", ("source",))
    assert finding.values["factor"] == pytest.approx(factor)
    assert_rows_match(finding, actual, PREDICTED, mask)


@pytest.mark.parametrize(("factor", "step"), [(1.9, 1), (2, 4), (3, 4)])
def test_effect_that_is_no_conversion_factor_is_not_unit_mismatch(factor, step):
    mask = IS_FAULTY & (np.arange(ROW_COUNT) % step == 0)
    table = pl.DataFrame({"source": np.where(mask, "x", "a")})
    assert find_faults(np.where(mask, factor, 1) * ACTUAL, PREDICTED, data=table) == []


def test_small_factor_along_measurement_is_not_unit_mismatch():
    distance = np.where(IS_FAULTY, 10, 0) + np.linspace(0, 9, ROW_COUNT)
    actual, table = np.where(IS_FAULTY, 1.61, 1) * ACTUAL, pl.DataFrame({"distance": distance})
    assert find_faults(actual, PREDICTED, data=table) == []


def test_few_positive_values_among_zeros_are_not_unit_mismatch():
    is_idle = np.arange(ROW_COUNT) % 4 == 0
    actual = np.where(is_idle & ~IS_FAULTY, 0, ACTUAL)
    table = pl.DataFrame({"status": np.where(is_idle, "idle", "employed")})
    assert find_faults(actual, np.where(is_idle, 0.01, 1) * PREDICTED, data=table) == []


def test_underpredicted_extreme_rows_are_not_unit_mismatch():
    predicted = np.where(IS_FAULTY, 5000 + PREDICTED, PREDICTED)
    actual = ACTUAL / PREDICTED * np.where(IS_FAULTY, 1.61 * predicted, predicted)
    table = pl.DataFrame({"y": actual, "p": predicted, "route": np.where(IS_FAULTY, "far", "near")})
    assert find_faults("y", "p", data=table) == []


def test_two_faults_are_counted_exactly_beyond_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 600)
    is_sentinel = ~IS_FAULTY & (np.arange(ROW_COUNT) % 400 == 0)
    actual, predicted = np.where(is_sentinel, -9999, ACTUAL), np.where(IS_FAULTY, 0, PREDICTED)
    findings = find_faults(actual, predicted)
    assert [(finding.code, finding.values["row_count"]) for finding in findings] == [
        ("sentinel_actual", is_sentinel.sum()),
        ("repeated_prediction", IS_FAULTY.sum()),
    ]


@pytest.mark.parametrize("lag", [1, 3, -2])
def test_lagged_prediction_is_found_in_shuffled_series(lag):
    walks = WALK.reshape(10, 200)
    table = pl.DataFrame(
        {
            "actual": walks[:, 5:-5].ravel(),
            "predicted": np.roll(walks, lag, axis=1)[:, 5:-5].ravel(),
            "day": np.tile(np.arange(190), 10),
            "shop": np.arange(10).repeat(190),
        }
    ).sample(fraction=1, shuffle=True, seed=0)
    [finding] = find_faults("actual", "predicted", data=table, time="day", group="shop")
    assert (finding.code, finding.values["lag"]) == ("lagged_prediction", lag)
    assert finding.values["aligned_mae"] == 0
    assert finding.values["naive_mae"] == pytest.approx(finding.values["mae"])


def test_lagged_prediction_is_found_when_it_ties_with_naive_forecast():
    signal = np.convolve(np.random.default_rng(2).normal(size=ROW_COUNT), np.ones(3), "same")
    actual = signal + np.random.default_rng(1).normal(size=ROW_COUNT)
    [finding] = find_faults(actual[1:], signal[:-1])
    assert (finding.code, finding.values["lag"]) == ("lagged_prediction", 1)


def test_lagged_prediction_is_found_beyond_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 200)
    [finding] = find_faults(WALK[3:], WALK[:-3], time=np.arange(ROW_COUNT - 3))
    assert finding.values["lag"] == 3


def make_healthy_predictions(name, rng):
    signal, noise = rng.normal(size=(2, ROW_COUNT))
    if name == "ratings":
        return np.round(4.3 + 0.6 * signal + noise).clip(1, 5), 4.1 + 0.5 * signal
    if name == "hurdle":
        probability = 1 / (1 + np.exp(-2 - signal))
        return (rng.random(ROW_COUNT) < probability) * (100 + 5 * noise), 100 * probability
    if name == "zero-heavy counts":
        return rng.poisson(np.exp(signal - 2)), np.exp(signal - 2)
    if name == "clipped predictions":
        return (signal + noise / 2).clip(0), signal.clip(0)
    if name == "tree":
        tree = DecisionTreeRegressor(max_depth=5).fit(signal[:, None], np.exp(signal + noise / 3))
        return np.exp(signal + rng.normal(size=ROW_COUNT) / 3), tree.predict(signal[:, None])
    if name == "biased trend":
        return np.arange(ROW_COUNT) + noise, np.arange(ROW_COUNT) - 3.0
    if name == "autoregression without its season":
        series = np.sin(np.arange(ROW_COUNT) * np.pi / 6) + noise / 10
        return series[1:], np.corrcoef(series[1:], series[:-1])[0, 1] * series[:-1]
    series = np.zeros(ROW_COUNT)
    for index in range(1, ROW_COUNT):
        series[index] = 0.7 * series[index - 1] + noise[index]
    return series[1:], 0.7 * series[:-1]


@pytest.mark.parametrize(
    "name",
    [
        "ratings", "hurdle", "zero-heavy counts", "clipped predictions", "tree", "biased trend",
        "optimal autoregression", "autoregression without its season",
    ],
)  # fmt: skip
def test_healthy_predictions_have_no_fault(name):
    actual, predicted = make_healthy_predictions(name, np.random.default_rng(1))
    assert find_faults(actual, predicted) == []
