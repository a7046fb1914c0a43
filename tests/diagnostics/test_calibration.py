import numpy as np
import pytest

import offby


def test_deciles_hold_weighted_means():
    predicted, noise, weight = np.random.default_rng(0).exponential(size=(3, 200))
    report = offby.evaluate(predicted + noise, predicted, sample_weight=weight, leads=False)
    deciles = np.split(np.argsort(predicted), 10)
    for row, indices in zip(report.calibration_table().iter_rows(named=True), deciles, strict=True):
        means = np.average([predicted[indices], noise[indices]], axis=1, weights=weight[indices])
        assert row["n"] == 20
        assert [row["predicted"], row["bias"], row["actual"]] == pytest.approx([*means, sum(means)])


def test_equal_predictions_share_a_bin():
    table = offby.evaluate([1, 2, 3, 9], [2, 2, 2, 5]).calibration_table()
    assert table.rows() == [(None, 5, 3, 2, 2, 0), (5, None, 1, 5, 9, 4)]
