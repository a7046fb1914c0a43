import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score, cross_validate

import offby

PEERS = {
    "mae": (metrics.mean_absolute_error, "neg_mean_absolute_error"),
    "mse": (metrics.mean_squared_error, "neg_mean_squared_error"),
    "rmse": (metrics.root_mean_squared_error, "neg_root_mean_squared_error"),
    "r2": (metrics.r2_score, "r2"),
}
rng = np.random.default_rng(0)
X, WEIGHT = rng.normal(size=(60, 2)), rng.random(60)
Y = X @ rng.normal(size=(2, 3)) + rng.normal(size=(60, 3))
P = Y + rng.normal(size=(60, 3))


@pytest.mark.parametrize(
    ("key", "multioutput"),
    [
        (key, multioutput)
        for key in PEERS
        for multioutput in ("uniform_average", "raw_values", [1, 0, 3])
    ]
    + [("r2", "variance_weighted")],
)
def test_multioutput_matches_sklearn(key, multioutput):
    expected = PEERS[key][0](Y, P, sample_weight=WEIGHT, multioutput=multioutput)
    result = getattr(offby, key)(Y, P, sample_weight=iter(WEIGHT), multioutput=multioutput)
    assert result == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "multioutput", ["mean", [1, 2], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], None]
)
def test_invalid_multioutput_raises(multioutput):
    with pytest.raises(offby.InputError, match="multioutput"):
        offby.mae(Y, P, multioutput=multioutput)


@pytest.mark.parametrize("predicted", [P[:, :2], P[:, 0], P[:, :1], P.T, P[None]])
def test_mismatched_shapes_raise(predicted):
    with pytest.raises(offby.InputError, match="shape"):
        offby.mse(Y, predicted)


def test_missing_value_error_names_output():
    with pytest.raises(offby.InputError, match="output 1, index 0"):
        offby.mae([[1, 2], [3, 4]], [[1, None], [3, 4]])


@pytest.mark.parametrize("key", PEERS)
def test_metric_functions_work_with_sklearn_make_scorer(key):
    scoring = metrics.make_scorer(getattr(offby, key), greater_is_better=key == "r2")
    result, expected = (
        cross_val_score(LinearRegression(), X, Y, scoring=s, cv=3) for s in (scoring, PEERS[key][1])
    )
    assert result == pytest.approx(expected)


def test_scorer_calls_predict_once_per_fold():
    calls = []

    class CountingRegressor(LinearRegression):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    result = cross_validate(CountingRegressor(), X, Y[:, 0], scoring=offby.scorer, cv=3)
    assert calls == [20, 20, 20]
    for key, (_, name) in PEERS.items():
        expected = cross_val_score(LinearRegression(), X, Y[:, 0], scoring=name, cv=3)
        assert result["test_r2" if key == "r2" else f"test_neg_{key}"] == pytest.approx(expected)


def test_tally_sum_pools_rows():
    first, second = offby.Tally().update([1, 2], [2, 1]), offby.Tally().update([11, 12], [12, 11])
    total = first + pickle.loads(pickle.dumps(second))
    assert total.scores().r2 == pytest.approx(97 / 101)
    assert (first.scores().r2, second.scores().r2) == (-3, -3)


def test_tally_sum_returns_copy():
    tally = offby.Tally().update([1], [2])
    assert sum([tally]).update([1], [2]).scores().n == 2
    assert tally.scores().n == 1


def test_tally_is_unchanged_by_invalid_batch():
    tally = offby.Tally().update([1], [2])
    with pytest.raises(offby.InputError):
        tally.update([1, 2], [9, np.nan])
    assert (tally.scores().n, tally.scores().mae) == (1, 1)


def test_tally_accepts_empty_batches():
    tally = offby.Tally(missing="drop").update([], []).update([1], [np.nan])
    with pytest.raises(offby.InputError, match="no rows"):
        tally.scores()
    tally.update([1e300], [0], sample_weight=[0]).update([1, 3], [2, 2])
    result = (tally + tally).scores()
    assert (result.n, result.dropped, result.mae, result.r2) == (6, 2, 1, 0)


def test_tally_keeps_tiny_values_after_constant_batch():
    tally = offby.Tally().update([0, 0], [0, 0]).update([1e-200, -1e-200], [0, 0])
    assert tally.scores().rmse == pytest.approx(1e-200 / 2**0.5, rel=1e-14, abs=0)
    assert tally.scores().r2 == pytest.approx(0)


def test_missing_value_advice_works_and_warns():
    with pytest.raises(offby.InputError, match='missing="drop"'):
        offby.mae([1, 2], [3, None])
    with pytest.warns(UserWarning, match="1 row"):
        assert offby.mae([1, 2], [3, None], missing="drop") == 2
