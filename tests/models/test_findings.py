import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import offby
from offby.examples import laptop_sales, ten_laptops
from tests.requirements import get_public_data_path


def make_linear_table(row_count=400):
    a, b, noise = np.random.default_rng(0).normal(size=(3, row_count))
    return pl.DataFrame({"a": a, "b": b, "y": 3 * a - b + noise})


def collect_findings(target, features, data, leads=False, **options):
    report = offby.fit(target, features, data=data, leads=leads, **options).report
    return {finding.code: finding for finding in report.findings}


def test_correct_model_has_no_findings():
    assert collect_findings("y", ["a", "b"], make_linear_table(), leads=True) == {}


def test_overfit_reports_training_and_test_rmse():
    tree = DecisionTreeRegressor(random_state=0)
    values = collect_findings("y", ["a", "b"], make_linear_table(), estimator=tree)[
        "overfit"
    ].values
    assert values["train_rmse"] == 0
    assert values["test_rmse"] > 1  # the standard deviation of the noise


def test_feature_leak_is_reported_once_and_stays_in_model():
    data = get_public_data_path("bike-hours.csv")
    fit = offby.fit("cnt", ["temp", "casual", "registered"], data=data)
    [finding] = [finding for finding in fit.report.findings if "leak" in finding.code]
    assert (finding.code, set(finding.columns)) == ("feature_leak", {"casual", "registered"})
    assert fit.coefficients["casual"] == pytest.approx(1)


def test_feature_leak_does_not_hide_leak_with_similar_name():
    data = make_linear_table().with_columns(pl.col("y").alias("total paid"), total=pl.col("y") ** 3)
    findings = collect_findings("y", ["a", "total"], data, leads=True)
    assert findings["feature_leak"].columns == ("total",)
    assert findings["leak"].columns == ("total paid",)


def test_repeated_rows_in_wine_quality():
    data = get_public_data_path("winequality-white.csv")
    findings = collect_findings("quality", ["alcohol", "density"], data)
    # 1,709 of the 4,898 rows have a duplicate, which is in another fold with probability 4/5.
    assert 0.78 * 1709 / 4898 < findings["repeated_rows"].values["fraction"] <= 1709 / 4898


def test_repeated_rows_within_one_group_are_not_reported():
    data = pl.concat([make_linear_table().with_row_index("record")] * 2)
    assert "repeated_rows" in collect_findings("y", ["a", "b"], data)
    assert "repeated_rows" not in collect_findings("y", ["a", "b"], data, group="record")


@pytest.mark.parametrize(
    ("duplicate", "sources", "is_exact"),
    [
        (pl.col("a") * 1.8 + 32, ("a",), True),
        (pl.col("a") + pl.col("b") + 1e9, ("a", "b"), True),
        ((pl.col("a") * 2.54).round(3), ("a",), False),
    ],
)
def test_duplicate_features(duplicate, sources, is_exact):
    data = make_linear_table().with_columns(c=duplicate)
    finding = collect_findings("y", ["a", "b", "c"], data)["duplicate_features"]
    assert finding.values == {"feature": "c", "sources": sources, "is_exact": is_exact}


@pytest.mark.parametrize(
    ("options", "fold_count", "row_count"),
    [({"split": "split"}, None, 6), ({"folds": "loo"}, 1, 10), ({}, 1, 10)],
)
def test_constant_feature_in_training_rows(options, fold_count, row_count):
    findings = collect_findings("price", ["age", "screen"], ten_laptops(), **options)
    assert findings["constant_feature"].values == {"feature": "screen", "fold_count": fold_count}
    assert findings["too_few_training_rows"].values["row_count"] == row_count


def test_lead_on_feature_is_reported_as_nonlinearity():
    data = make_linear_table().with_columns(y=pl.col("y") + 2 * pl.col("a") ** 2)
    findings = collect_findings("y", ["a", "b"], data, leads=True)
    assert findings["not_a_straight_line"].columns == ("a",)


@pytest.mark.parametrize("row_count", [600, 6000])
def test_coincidences_in_discrete_columns_are_not_repeated_rows(row_count):
    sales, features = laptop_sales(row_count).drop("sold", "notes", "battery"), ["age", "memory"]
    assert "repeated_rows" not in collect_findings("price", features, sales, holdout=0.25)
    with_copies = pl.concat([sales, sales.head(row_count // 2)])
    assert "repeated_rows" in collect_findings("price", features, with_copies, holdout=0.25)
