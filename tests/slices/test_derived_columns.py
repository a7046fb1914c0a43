import numpy as np

from offby.slices.derived_columns import find_derived_columns

ROW_COUNT = 3000


def test_find_derived_columns_detects_saved_errors_by_value():
    rng = np.random.default_rng(0)
    predicted = rng.normal(500, 100, ROW_COUNT)
    error = rng.normal(0, 20, ROW_COUNT)
    actual = predicted + error
    derived = {
        "a": error,
        "b": -error.round(1),
        "c": np.abs(error),
        "d": error**2,
        "e": (100 * np.abs(error) / actual).round(2),
        "f": predicted.round(2),
        "g": np.log(actual / predicted),
        "h": (error - error.mean()) / error.std(),
    }
    features = {
        "cause": error + rng.normal(0, 5, ROW_COUNT),
        "zero": np.zeros(ROW_COUNT),
        "size": actual / 7,
    }
    assert find_derived_columns(actual, predicted, derived | features) == list(derived)


def test_find_derived_columns_keeps_noiseless_cause():
    rng = np.random.default_rng(0)
    predicted, age = rng.normal(500, 100, ROW_COUNT), rng.normal(5, 1, ROW_COUNT)
    cracked = (rng.random(ROW_COUNT) < 0.1).astype(float)
    flags = {"cracked": cracked, "intact": 1 - cracked}
    assert find_derived_columns(predicted - 240 * cracked, predicted, flags) == []
    assert find_derived_columns(predicted - 30 * age, predicted, {"age": age}) == []
