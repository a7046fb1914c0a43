import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog

from offby.examples import ten_laptops
from tests.models.helpers import run_fit
from tests.requirements import get_public_data_path


def get_parameters(fit):
    return (fit.intercept, *fit.coefficients.values())


def test_ten_laptops():
    fit = run_fit(ten_laptops(), "age", "price", loss="absolute")
    assert get_parameters(fit) == pytest.approx((910, -100), rel=1e-12)
    assert fit.train.mae == pytest.approx(40)


def test_outlier_does_not_move_line():
    fit = run_fit({"x": range(5), "y": [1, 3, 5, 7, 100]}, "x", loss="absolute")
    assert get_parameters(fit) == pytest.approx((1, 2), rel=1e-12)


def test_engel_matches_published_values():
    fit = run_fit(get_public_data_path("engel.csv"), "income", "foodexp", loss="absolute")
    assert get_parameters(fit) == pytest.approx((81.4822474, 0.5601806))
    assert fit.train.mae * fit.train.n == pytest.approx(17559.9326476, abs=1e-6)


def test_stack_loss_matches_published_values():
    features = ["AIRFLOW", "WATERTEMP", "ACIDCONC"]
    fit = run_fit(get_public_data_path("stackloss.csv"), features, "STACKLOSS", loss="absolute")
    expected = (-39.68985507, 0.83188406, 0.57391304, -0.06086957)
    assert get_parameters(fit) == pytest.approx(expected, abs=1e-8)
    assert fit.train.mae * 21 == pytest.approx(14518 / 345, rel=1e-12)


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_loss_matches_full_linear_program(seed, has_ties):
    rng = np.random.default_rng(seed)
    x, weights = rng.lognormal(size=(1500, 3)), rng.integers(1, 5, 1500)
    y = x @ [1, -2, 3] + x[:, 0] * rng.standard_t(2, 1500)
    if has_ties:
        x, y = x.round(), y.round()
    matrix, bounds = np.column_stack([np.ones(1500), x]), np.column_stack([-weights, weights])
    optimum = -linprog(-y, A_eq=matrix.T, b_eq=np.zeros(4), bounds=bounds).fun
    table = pl.DataFrame(x, schema=list("abc")).with_columns(y=y, w=weights)
    fit = run_fit(table, list("abc"), loss="absolute", sample_weight="w", folds=2)
    assert fit.train.mae * weights.sum() == pytest.approx(optimum, rel=1e-10)


@pytest.mark.parametrize("index", [0, 150])
@pytest.mark.parametrize("magnitude", [1e12, 1e20, 1e300])
def test_magnitude_of_outlier_does_not_affect_fit(magnitude, index):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    moderate, extreme = (
        run_fit({"x": x, "y": pl.Series(2 * x + noise).scatter(index, value)}, "x", loss="absolute")
        for value in (100, magnitude)
    )
    assert get_parameters(extreme) == pytest.approx(get_parameters(moderate), rel=1e-12)
    assert "feature_leak" not in [finding.code for finding in extreme.report.findings]


def test_extreme_target_on_line_is_not_clipped():
    x = np.append(np.arange(20.0), 1e9)
    fit = run_fit({"x": x, "y": 1 + 2 * x}, "x", loss="absolute")
    assert get_parameters(fit) == pytest.approx((1, 2), rel=1e-6)
