"""The ten laptops, and small inputs that other tools have got wrong, through every interface."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby.examples import ten_laptops
from tests.datasets import load_ames, load_bike_hours, load_laptops


def evaluate_and_render(*arguments, **options):
    """Evaluate, and require that the report can be written in each form."""
    report = offby.evaluate(*arguments, **options)
    assert report.verdict.split(":")[0] in str(report)
    assert "MAE" in report.to_markdown()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["scores"] == (
        report.scores.to_dict()
    )
    return report


def get_codes(report):
    return [finding.code for finding in report.findings]


@pytest.fixture(params=["score", "evaluate", "table", "tally"])
def compute_scores(request):
    def score_table(actual, predicted, **options):
        return offby.score("y", "p", data={"y": actual, "p": predicted}, **options)

    def score_with_tally(actual, predicted, missing="raise", **options):
        return offby.Tally(missing=missing).update(actual, predicted, **options).scores()

    return {
        "score": offby.score,
        "evaluate": lambda *arguments, **options: evaluate_and_render(*arguments, **options).scores,
        "table": score_table,
        "tally": score_with_tally,
    }[request.param]


def get_default_scores(result):
    return result.mae, result.mse, result.rmse, result.r2


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (load_laptops("train"), (19.333333, 405, 20.124612, 0.990151)),
        (load_laptops(), (76.5, 18005, 134.182711, -1.330744)),
        (load_laptops().head(3), (13, 243.666667, 15.609826, 0.972792)),
        (
            load_laptops().with_columns(predicted=(27880 - 3260 * pl.col("age")) / 29),
            (76.379310, 17940.963139, 133.943881, -1.322455),
        ),
    ],
    ids=["training", "test", "without J", "exact line"],
)
def test_laptop_scores(compute_scores, rows, expected):
    assert get_default_scores(compute_scores(rows["price"], rows["predicted"])) == pytest.approx(
        expected, abs=5e-7
    )


def test_laptop_errors_and_shares():
    report = evaluate_and_render(
        "price", "predicted", data=load_laptops(), id=ten_laptops().columns[0]
    )
    assert [(row.id, row.predicted, row.error) for row in report.worst] == [
        ("J", 737, -267), ("H", 625, -25), ("G", 401, 9), ("I", 625, -5),
    ]  # fmt: skip
    assert [row.share_absolute * 306 for row in report.worst] == pytest.approx([267, 25, 9, 5])
    assert [row.share_squared * 72020 for row in report.worst] == pytest.approx(
        [71289, 625, 81, 25]
    )
    assert get_default_scores(report.worst[0].scores_without) == pytest.approx(
        (13, 243.666667, 15.609826, 0.972792)
    )
    assert (report.scores.bias, report.scores.max_error) == (-288 / 4, 267)
    assert (report.mean, report.baseline.mse, report.baseline.r2) == (525, 30900 / 4, 0)
    assert report.scores.r2 == pytest.approx(1 - 72020 / 30900)
    assert get_codes(report)[:3] == ["loses_to_mean", "few_rows_carry_error", "too_few_rows"]


def test_laptop_skill_against_training_mean():
    training_mean = np.full(4, load_laptops("train")["price"].mean())
    report = evaluate_and_render("price", "predicted", data=load_laptops(), against=training_mean)
    baseline = report.comparisons[0].scores
    assert baseline.mse == pytest.approx(11527.777778)
    assert 1 - report.scores.mse / baseline.mse == pytest.approx(-0.561880, abs=5e-7)


def test_laptop_scores_of_other_models(compute_scores):
    def compute_mae(rows):
        return compute_scores(
            rows["price"], 2560 / 3 - 100 * rows["age"] + 20 / 3 * rows["memory"]
        ).mae

    assert compute_mae(load_laptops("train")) == pytest.approx(2.22, abs=0.005)
    assert compute_mae(load_laptops().head(3)) == pytest.approx(7.78, abs=0.005)
    assert compute_scores(ten_laptops()["price"], 910 - 100 * ten_laptops()["age"]).mae == 400 / 10


CASES = {
    "constant": ([5, 5, 5], [4, 5, 7], {"mae": 1, "mse": 5 / 3, "r2": math.nan}),
    "constant tenths": ([0.1, 0.1, 0.1], [0.1, 0.1, 0.2], {"r2": math.nan}),
    "large offset": (
        1e9 + np.array([1, 2, 3]), 1e9 + np.array([1, 2, 4]), {"mae": 1 / 3, "r2": 1 / 2},
    ),
    "float32": (np.float32([4096, 1, 1, 1, 1]), np.zeros(5, np.float32), {"mse": 3355444}),
    "uint8": (np.uint8([10, 200]), np.uint8([30, 100]), {"mae": 60, "mse": 5200, "r2": 153 / 361}),
    "squares overflow": (
        [2.0**600, -(2.0**600)], [0, 0],
        {"mae": 2.0**600, "rmse": 2.0**600, "r2": 0, "mse": math.inf},
    ),
    "whole numbers overflow": ([2**600, -(2**600)], [0, 0], {"rmse": 2.0**600, "r2": 0}),
    "squares vanish": ([2.0**-600, -(2.0**-600)], [0, 0], {"rmse": 2.0**-600, "r2": 0}),
    "column": ([1, 2, 3], [[1], [2], [3]], {"mse": 0}),
    "batches": ([1, 2, 11, 12], [2, 1, 12, 11], {"r2": 97 / 101}),
    "zero": ([0, 2, 4], [1, 3, 3], {"mae": 1, "r2": 5 / 8}),
    "correlated": ([1, 2, 3], [11, 12, 13], {"r2": -149}),
    "logarithm": ([1, 10, 100, 1000, 10000], [0, 1, 2, 3, 4], {"mae": 11101 / 5}),
    "in order": ([1, 2, 6], [2, 3, 4], {"r2": 4 / 7}),
    "swapped": ([2, 3, 4], [1, 2, 6], {"r2": -2}),
    "one row": ([3], [5], {"mae": 2, "bias": -2, "r2": math.nan}),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_scores_match_exact_values(compute_scores, case):
    actual, predicted, expected = CASES[case]
    result = compute_scores(actual, predicted)
    assert {key: getattr(result, key) for key in expected} == pytest.approx(
        expected, rel=1e-14, abs=0, nan_ok=True
    )


@pytest.mark.parametrize(
    ("case", "code", "values"),
    [
        ("constant", "r2_undefined", {"row_count": 3}),
        ("constant tenths", "r2_undefined", {"row_count": 3}),
        ("one row", "r2_undefined", {"row_count": 1}),
        ("squares overflow", "out_of_range", {"metric": "mse"}),
        ("squares vanish", "out_of_range", {"metric": "mse"}),
        ("correlated", "bias", {"bias": -10, "share": 1}),
        ("logarithm", "other_scale", {"transform": "log10"}),
    ],
)
def test_finding_explains_edge_case(case, code, values):
    report = evaluate_and_render(*CASES[case][:2])
    [finding] = [finding for finding in report.findings if finding.code == code]
    assert {key: finding.values[key] for key in values} == pytest.approx(values)


def test_percentage_errors():
    at_zero = evaluate_and_render([0, 2, 4], [1, 3, 3])
    assert math.isnan(at_zero.misses.mape)
    assert at_zero.misses.wape == pytest.approx(3 / 6)
    assert "MAPE is undefined" in " ".join(at_zero.to_text(verbose=True).split())
    assert evaluate_and_render([1, -2, 4], [2, -3, 3]).misses.mape == pytest.approx(7 / 12)


def test_outputs_name_column_roles():
    report = evaluate_and_render("b", "a", data={"a": [1, 2, 6], "b": [2, 3, 4]})
    assert 'actual values from "b", predicted from "a"' in " ".join(str(report).split())
    assert report.to_dict()["columns"]["actual"] == "b"


@pytest.mark.parametrize("function", [offby.score, offby.evaluate, offby.mae])
def test_misaligned_pandas_index_raises(function):
    actual, predicted = (
        pd.Series({"a": 10, "b": 20, "c": 30}),
        pd.Series({"c": 30, "a": 10, "b": 20}),
    )
    with pytest.raises(offby.InputError, match=r"(?s)reindex.*to_numpy"):
        function(actual, predicted)
    assert offby.mae(actual, predicted.reindex(actual.index)) == 0
    assert offby.mae(actual, predicted.to_numpy()) == pytest.approx(40 / 3)


def test_missing_predictions_raise_or_drop(compute_scores):
    with pytest.raises(offby.InputError, match=r"(?s)index 1.*no value.*drop"):
        compute_scores([1, 2, 3], [1, math.nan, 4])
    result = compute_scores([1, 2, 3], [1, math.nan, 4], missing="drop")
    assert (result.n, result.dropped, result.mae) == (2, 1, 1 / 2)
    for missing in ("raise", "drop"):
        with pytest.raises(offby.InputError):
            compute_scores([1, 2], [math.nan, math.nan], missing=missing)


def test_negative_weight_raises_and_zero_weight_is_ignored(compute_scores):
    for missing in ("raise", "drop"):
        with pytest.raises(offby.InputError, match=r"index 2.*negative weight"):
            compute_scores([0, 1, 3], [1, 1, 1], sample_weight=[1, 1, -1], missing=missing)
    result = compute_scores([0, 1, 3], [1, 1, 1], sample_weight=[1, 1, 0])
    assert (result.mse, result.r2, result.max_error) == (1 / 2, -1, 1)


def test_ames_scores_and_worst_rows():
    report = evaluate_and_render("SalePrice", "predicted", data=load_ames(), id="PID", leads=False)
    result = report.scores
    assert (result.mae, result.rmse, result.r2) == pytest.approx(
        (27310.745198, 39600.537054, 0.754189)
    )
    assert [row.id for row in report.worst[:3]] == ["0908154235", "0908154195", "0908154205"]
    assert "error_grows" in get_codes(report)
    assert "few_rows_carry_error" not in get_codes(report)  # it takes 118 rows to carry half


def test_bike_hours_scores_and_serial_errors():
    report = evaluate_and_render("cnt", "predicted", data=load_bike_hours(), leads=False)
    result = report.scores
    assert (result.mae, result.rmse, result.r2) == pytest.approx(
        (117.215587, 156.969628, 0.251070), abs=1e-6
    )
    assert "errors_in_runs" in get_codes(report)
