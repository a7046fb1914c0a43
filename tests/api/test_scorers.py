import pickle

import numpy as np
import pytest
import sklearn
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score

import offby

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
Y = 20 + X @ [1, 2] + rng.normal(size=60)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("name", "peer_name"),
    [("rmsle", "neg_root_mean_squared_log_error"), ("explained_variance", "explained_variance")],
)
def test_make_scorer_matches_sklearn_scorer(name, peer_name, routing):
    scorer = pickle.loads(pickle.dumps(offby.make_scorer(name)))
    with sklearn.config_context(enable_metadata_routing=routing):
        result = cross_val_score(Ridge(), X, Y, scoring=scorer, cv=3)
    assert result == pytest.approx(cross_val_score(Ridge(), X, Y, scoring=peer_name, cv=3))


def test_bias_scorer_prefers_zero():
    estimator = DummyRegressor(strategy="constant", constant=3).fit([[0]], [0])
    assert [offby.make_scorer("bias")(estimator, [[0]], [y]) for y in (1, 5)] == [-2, -2]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("scoring", "key"),
    [
        (offby.scorer, "neg_mae"),
        (offby.make_scorer("mae"), "score"),
        (offby.make_scorer(offby.make_metric("cost", np.subtract)), "score"),
    ],
)
def test_grid_search_passes_weights_to_scorer(scoring, key, routing):
    estimator, rows = DummyRegressor(strategy="constant"), np.arange(2)
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            estimator.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            estimator, {"constant": [0]}, scoring=scoring, cv=[(rows, rows)], refit=False
        )
        search.fit(X[:2], np.array([1, 5]), sample_weight=np.array([3, 1]))
    assert search.cv_results_[f"mean_test_{key}"] == [-2]
