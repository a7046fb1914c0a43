import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.models.helpers import get_test_predictions, make_table, run_fit


def test_regressor_is_cloned_and_matches_linear_model():
    table, estimator = make_table().with_columns(pl.col("z") - 1e6), LinearRegression()
    fit = run_fit(table, sample_weight="w", estimator=estimator)
    expected = get_test_predictions(run_fit(table, sample_weight="w"))
    assert get_test_predictions(fit) == pytest.approx(expected)
    assert not hasattr(estimator, "coef_")
    assert hasattr(fit.model.estimator, "coef_")


def test_pipeline_receives_named_columns():
    table, features = make_table(), ["x", "kind"]
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["kind"]), (StandardScaler(), ["x"])
    )
    fit = run_fit(table, features, estimator=make_pipeline(encoder, LinearRegression()))
    assert get_test_predictions(fit) == pytest.approx(
        get_test_predictions(run_fit(table, features))
    )


def make_scaled_regression():
    return make_pipeline(StandardScaler(), LinearRegression())


class WeightedMean:
    steps = 100

    def fit(self, x, y, sample_weight=None):
        self.mean = np.average(y, weights=sample_weight)

    def predict(self, x):
        return np.full(len(x), self.mean)


@pytest.mark.parametrize("has_routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        make_scaled_regression(),
        make_pipeline(StandardScaler(), make_scaled_regression()),
        GridSearchCV(make_scaled_regression(), {"standardscaler__with_std": [True]}, cv=2),
        make_pipeline(StandardScaler(), GridSearchCV(LinearRegression(), {"tol": [1e-6]}, cv=2)),
        TransformedTargetRegressor(make_scaled_regression()),
    ],
    ids=["pipeline", "nested", "searched pipeline", "pipeline with search", "transformed target"],
)
def test_weights_reach_wrapped_regressor(estimator, has_routing):
    table = make_table()
    train = table.filter(side="train")
    peer = LinearRegression().fit(train[["x"]].to_numpy(), train["y"], train["w"])
    with sklearn.config_context(enable_metadata_routing=has_routing):
        fit = run_fit(table, "x", split="side", sample_weight="w", estimator=estimator)
        assert fit.model.predict(table) == pytest.approx(peer.predict(table[["x"]].to_numpy()))


def test_weights_follow_explicit_metadata_requests():
    table = make_table()
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in make_scaled_regression())
        fit = run_fit(table, "x", sample_weight="w", estimator=make_pipeline(*steps))
    assert fit.model.estimator[0].mean_ == pytest.approx(
        [np.average(table["x"], weights=table["w"])]
    )


def test_estimator_with_steps_attribute_is_not_pipeline():
    data = {"x": [1, 2, 3], "y": [1, 5, 9], "w": [6, 1, 1]}
    fit = run_fit(data, "x", sample_weight="w", estimator=WeightedMean())
    assert fit.model.predict({"x": [0]}) == pytest.approx([20 / 8])
