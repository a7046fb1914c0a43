import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from tests.models.helpers import run_fit


def make_categorical_table(row_count=6000):
    rng = np.random.default_rng(0)
    shop, tier = rng.integers(0, 60, row_count), rng.integers(0, 5, row_count)
    x = rng.normal(3, 1, row_count)
    y = 2 * x + np.sin(shop) + tier + rng.normal(size=row_count)
    return pl.DataFrame({"x": x, "shop": shop, "tier": tier, "y": y, "w": rng.random(row_count)})


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("folds", [2, 10])  # with 10, there are too few rows to stratify by tier
def test_stratified_factorization_matches_scikit_learn(folds, weight):
    table = make_categorical_table()
    matrix = (
        table.select("x", "shop", "tier").to_dummies(["shop", "tier"], drop_first=True).to_numpy()
    )
    peer = LinearRegression().fit(matrix, table["y"], weight and table[weight])
    fit = run_fit(table, ["tier:category", "x", "shop:category"], sample_weight=weight, folds=folds)
    assert fit.model.predict(table) == pytest.approx(peer.predict(matrix), abs=1e-10)


@pytest.mark.parametrize(
    ("duplicate", "source"), [(pl.col("x") * 1.8 + 32, "x"), (pl.col("tier").exp() / 7, "tier")]
)
def test_stratified_factorization_keeps_exact_dependencies(duplicate, source):
    table = make_categorical_table(60_000).with_columns(z=duplicate)
    fit = run_fit(table, ["tier:category", "x", "z"], folds=2)
    [finding] = [finding for finding in fit.report.findings if finding.code == "duplicate_features"]
    assert finding.values == {"feature": "z", "sources": (source,), "is_exact": True}
