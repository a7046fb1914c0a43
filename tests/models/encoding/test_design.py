import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from offby.examples import laptop_sales
from offby.models.results import Imputation
from tests.models.helpers import build_reference_matrix, make_table, run_fit


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_feature_kind_matches_scikit_learn(weight):
    table = make_table()
    train = table.filter(side="train")
    peer = LinearRegression().fit(
        build_reference_matrix(train), train["y"], weight and train[weight]
    )
    fit = run_fit(table, split="side", sample_weight=weight)
    assert fit.model.predict(table) == pytest.approx(peer.predict(build_reference_matrix(table)))
    assert fit.coefficients["flag"] == pytest.approx(peer.coef_[3])
    assert fit.result.imputations == (Imputation("z", "indicator", 18, 0, (), False),)


def test_coefficients_reproduce_predictions():
    table = make_table()
    fit = run_fit(table, ["z", "kind"])
    coefficients = fit.coefficients
    expected = [
        fit.intercept
        + (coefficients["z is missing"] if z is None else coefficients["z"] * z)
        + coefficients.get(f"kind={kind}", 0)
        for z, kind in table.select("z", "kind").rows()
    ]
    assert fit.model.predict(table) == pytest.approx(expected)


def test_derived_features():
    features = ["age:category", "sold:weekday", "notes:has=cracked", "memory", "brand"]
    coefficients = run_fit(laptop_sales(600), features, "price").coefficients
    assert coefficients["notes:has=cracked"] == pytest.approx(-240, abs=30)
    age_effect = coefficients.get("age=6", 0) - coefficients.get("age=1", 0)
    assert age_effect == pytest.approx(-450, abs=20)
    assert sum(name.startswith("sold:weekday=") for name in coefficients) == 6


def test_numeric_levels_are_in_numeric_order():
    data = {"size": [2, 10, 1] * 4 + [5] * 8, "y": np.arange(20.0)}
    assert list(run_fit(data, "size:category").coefficients) == ["size=1", "size=2", "size=10"]


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
def test_unseen_level_is_counted_and_gets_mean_effect():
    data = {"c": list("aababc"), "y": [1, 3, 10, 0, 0, 0], "s": ["train"] * 3 + ["TEST"] * 3}
    fit = run_fit(data, "c", split="s")
    assert fit.model.predict({"c": list("abc")}) == pytest.approx([2, 10, 14 / 3])
    assert fit.result.imputations == (Imputation("c", "level", 0, 1, ("c",), False),)
