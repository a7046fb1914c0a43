import math
import re

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from tests.models.helpers import build_reference_matrix, make_table, run_fit
from tests.requirements import get_public_data_path

NIST_HEADER_LINE_COUNT = 60


def test_column_of_small_magnitude_is_not_dropped():
    data = {"x1": np.arange(1, 5) * 1e9, "x2": [0, 1, 1, 0], "y": [3, 8, 10, 9]}
    fit = run_fit(data, ["x1", "x2"])
    assert (fit.intercept, *fit.coefficients.values()) == pytest.approx((1, 2e-9, 3), rel=1e-12)


def test_r2_is_centered_without_intercept():
    fit = run_fit({"x": [1, 2, 3], "y": [11, 10, 12]}, "x", intercept=False)
    assert (fit.intercept, fit.coefficients["x"]) == (0, pytest.approx(67 / 14))
    assert fit.train.r2 == pytest.approx(-593 / 28)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_log_target_applies_smearing_factor(estimator):
    table = make_table()
    train = table.filter(side="train")
    peer = LinearRegression().fit(build_reference_matrix(train), train["y"].log())
    factor = (train["y"].to_numpy() / np.exp(peer.predict(build_reference_matrix(train)))).mean()
    expected = np.exp(peer.predict(build_reference_matrix(table))) * factor
    centered = table.with_columns(pl.col("z") - 1e6)
    fit = run_fit(centered, split="side", log_target=True, estimator=estimator)
    assert fit.model.predict(centered) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
    + [f"Wampler{number}" for number in range(1, 6)],
)
def test_coefficients_match_nist_certified_values(name):
    lines = get_public_data_path(f"nist/{name}.dat").read_text().splitlines()
    header, rows = lines[:NIST_HEADER_LINE_COUNT], lines[NIST_HEADER_LINE_COUNT:]
    matches = (re.match(r"\s*B(\d+)\s+(\S+)", line) for line in header)
    certified = {int(match[1]): float(match[2]) for match in matches if match}
    y, *columns = np.array([row.split() for row in rows if row.strip()], dtype=float).T
    if len(columns) == 1:
        columns = [columns[0] ** power for power in certified if power]
    features = {f"x{index}": column for index, column in enumerate(columns)}
    fit = run_fit({"y": y, **features}, list(features), intercept=0 in certified)

    estimates = [fit.intercept] * (0 in certified) + list(fit.coefficients.values())
    errors = np.abs(np.divide(estimates, list(certified.values())) - 1)
    correct_digits = -math.log10(max(errors.max(), 1e-15))
    # Rounding Filip's powers to float64 leaves about 7.6 digits.
    assert correct_digits >= (7 if name == "Filip" else 12)
