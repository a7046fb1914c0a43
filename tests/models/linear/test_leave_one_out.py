import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from offby.examples import ten_laptops
from tests.models.helpers import (
    build_reference_matrix,
    get_default_scores,
    get_test_predictions,
    make_table,
    run_fit,
)


def test_four_rows_match_exact_fractions():
    scores = run_fit({"x": [0, 1, 2, 3], "y": [0, 1, 2, 4]}, "x", folds="loo").report.scores
    assert (scores.mae, scores.mse, scores.r2) == pytest.approx((25 / 42, 395 / 882, 2455 / 3087))


def test_ten_laptops():
    fit = run_fit(ten_laptops(), "age", "price", folds="loo")
    expected = (58.983549, 9161.058381, 95.713418, 0.680532)
    assert get_default_scores(fit.report.scores) == pytest.approx(expected, abs=1e-6)
    assert (fit.intercept, fit.coefficients["age"]) == pytest.approx((881.867, -96.929), abs=1e-3)
    assert (fit.result.split.strategy, fit.train.n, fit.folds) == ("leave_one_out", 10, ())


def test_predictions_match_scikit_learn():
    table = make_table(60)
    matrix = build_reference_matrix(table)
    expected = cross_val_predict(LinearRegression(), matrix, table["y"], cv=LeaveOneOut())
    predictions = get_test_predictions(run_fit(table, folds="loo"))
    assert predictions == pytest.approx(dict(enumerate(expected)))


def test_row_of_unit_leverage_matches_explicit_fold():
    table = make_table(40).with_columns(kind=pl.Series(["singleton"] + ["a", "b", "c"] * 13))
    fit, expected = (run_fit(table, folds=folds, sample_weight="w") for folds in ("loo", 40))
    assert get_test_predictions(fit) == pytest.approx(get_test_predictions(expected))
    assert fit.skill == pytest.approx(expected.skill)
    assert fit.result.imputations == expected.result.imputations
