"""Complete fits with known results, and the errors for invalid arguments and tables."""

import pytest
from sklearn.linear_model import Ridge

import offby
from offby.examples import ten_laptops
from tests.models.helpers import get_default_scores, make_table, run_fit


def test_ten_laptops_with_one_feature():
    fit = run_fit(ten_laptops(), "age", "price", split="split")
    assert fit.intercept == pytest.approx(27880 / 29, rel=1e-14)
    assert fit.coefficients == pytest.approx({"age": -3260 / 29}, rel=1e-14)
    expected = (76.379310, 17940.963139, 133.943881, -1.322455)
    assert get_default_scores(fit.report.scores) == pytest.approx(expected, abs=1e-6)
    assert fit.skill == pytest.approx(1 - 17940.963139 / 11527.777778, abs=1e-8)
    assert (fit.train.n, fit.report.scores.n) == (6, 4)


def test_ten_laptops_with_two_features():
    fit = run_fit(ten_laptops(), ["age", "memory"], "price", split="split", id="laptop")
    assert fit.intercept == pytest.approx(2560 / 3)
    assert fit.coefficients == pytest.approx({"age": -100, "memory": 20 / 3})
    assert fit.train.mae == pytest.approx(20 / 9)
    worst = fit.report.worst[0]
    assert (worst.id, worst.error) == ("J", pytest.approx(-290))
    assert worst.scores_without.mae == pytest.approx(70 / 9)


def test_streamed_fit_matches_in_memory_fit(monkeypatch):
    table = make_table(3000)
    expected = run_fit(table, sample_weight="w", log_target=True)
    monkeypatch.setattr("offby.aggregation.sample.MAX_SAMPLE_ROWS", 2500)
    monkeypatch.setattr("offby.io.formats.frames.compute_batch_size", lambda _: 170)
    streamed = run_fit(table, sample_weight="w", log_target=True)
    assert streamed.coefficients == pytest.approx(expected.coefficients, rel=1e-8)
    assert streamed.train.mse == pytest.approx(expected.train.mse, rel=1e-9)
    assert streamed.report.scores.mse == pytest.approx(expected.report.scores.mse, rel=0.01)


def test_csv_fit_matches_frame_fit(tmp_path):
    table, path = make_table(), tmp_path / "table.csv"
    table.write_csv(path, separator=";", decimal_comma=True, null_value="n/a")
    assert run_fit(path).coefficients == pytest.approx(run_fit(table).coefficients)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["y"]}, "is the target"),
        ({"features": ["knid"]}, 'Did you mean "kind"'),
        ({"features": []}, "at least one column"),
        ({"features": ["x:month"]}, "needs dates"),
        ({"holdout": 1.5}, "holdout= must be a fraction between 0 and 1"),
        ({"folds": 1}, 'folds= must be "loo" or an integer'),
        ({"folds": 500}, "120 rows cannot be split into 500 folds"),
        ({"folds": 3, "holdout": 0.5}, "at most one of"),
        ({"folds": "loo", "time": "day"}, "train on the future"),
        ({"split": "kind"}, 'index 0: column "kind" holds "k'),
        ({"loss": "huber"}, "squared or absolute"),
        ({"estimator": Ridge}, "object with fit and predict"),
    ],
)
def test_fit_rejects_invalid_argument(options, message):
    with pytest.raises(offby.InputError, match=message):
        run_fit(make_table(), **options)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": ["1", "2", "about 3", "4"], "y": [1, 2, 3, 4]}, {}, 'index 2: .*"about 3"'),
        ({"x": [1, 2, 3], "y": [1, 0, 3]}, {"log_target": True}, "index 1: .*no logarithm"),
        ({"x": [1], "y": [1]}, {}, "rows to train on and rows to test on"),
        ({"x": [1, 2], "y": [1, 2], "s": ["train"] * 2}, {"split": "s"}, "no rows to test on"),
        ({"x": [1, 2], "y": [1, 2], "s": ["test"] * 2}, {"split": "s"}, "no rows to train on"),
        ({"x": [f"n{code}" for code in range(600)], "y": range(600)}, {}, "more than 500 levels"),
    ],
)
def test_fit_rejects_invalid_table(data, options, message):
    with pytest.raises(offby.InputError, match=message):
        run_fit(data, "x", **options)
