"""Which rows train and test each model, and that nothing leaks from test to training rows."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from tests.models.helpers import get_test_predictions, make_table, run_fit

SPLITS = [
    {"split": "side"},
    {"holdout": 0.3},
    {"holdout": 0.3, "group": "w"},
    {"holdout": 0.3, "time": "t"},
]
METHODS = [{}, {"loss": "absolute"}, {"log_target": True}, {"estimator": Ridge()}]


def corrupt_rows(table, indices, x):
    """Overwrite the features and the target, which do not determine the split."""
    values = {"x": x, "z": None, "kind": "new", "flag": None, "day": dt.date(1990, 1, 1), "y": 5e4}
    return table.with_columns(
        table[name].clone().scatter(indices, value) for name, value in values.items()
    )


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("split", SPLITS, ids=str)
def test_test_rows_do_not_affect_model(split, method):
    table = make_table().with_row_index("t")
    original = run_fit(table, **split, **method)
    x = 9 if "log_target" in method else 1e9
    corrupted = corrupt_rows(table, list(get_test_predictions(original)), x)
    changed = run_fit(corrupted, **split, **method)
    assert changed.model.predict(table).tolist() == original.model.predict(table).tolist()
    assert changed.report.scores.mae > 100 * original.report.scores.mae


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_prediction_is_independent_of_other_rows_in_fold(method):
    table = make_table().with_columns(g=pl.int_range(120) % 3, x=pl.col("x") / 1e3)
    corrupted = corrupt_rows(table, list(range(3, 120, 3)), 1)
    before, after = (
        get_test_predictions(run_fit(data, group="g", **method)) for data in (table, corrupted)
    )
    assert after[0] == pytest.approx(before[0], rel=1e-8)
    assert after[1] != pytest.approx(before[1], rel=1e-3)


def test_default_fold_count_is_capped_by_row_count():
    fit = run_fit({"x": [0, 1, 2, 3], "y": [0, 1, 2, 4]}, "x")
    assert [fold.n for fold in fit.folds] == [1, 1, 1, 1]
    assert fit.report.scores.mae == pytest.approx(25 / 42)


@pytest.mark.parametrize("folds", [3, "loo", None])
def test_group_is_never_split(folds):
    data = {"g": list("aabbcc"), "x": [0, 0, 1, 1, 2, 2], "y": [0, 0, 3, 3, 0, 0]}
    scores = run_fit(data, "x", group="g", folds=folds).report.scores
    assert (scores.mae, scores.mse) == pytest.approx((5, 27))


def test_time_holdout_tests_latest_rows():
    t = np.array([3, 0, 4, 1, 2])
    fit = run_fit({"t": t, "y": t**2}, "t", time="t", holdout=0.4)
    assert get_test_predictions(fit) == pytest.approx({0: 17 / 3, 2: 23 / 3})


def test_forward_chaining_keeps_equal_times_together():
    t = np.repeat(np.arange(4), 5)
    fit = run_fit({"t": t, "x": np.zeros(20), "y": 10.0**t}, "x", time="t")
    expected = {index: (1, 5.5, 37)[index // 5 - 1] for index in range(5, 20)}
    assert get_test_predictions(fit) == pytest.approx(expected)


def test_seed_determines_holdout():
    first, repeated, other = (
        set(get_test_predictions(run_fit(make_table(), holdout=0.25, seed=seed)))
        for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert len(other) == 30
