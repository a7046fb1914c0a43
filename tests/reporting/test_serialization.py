"""The keys of schema 1. A key may be added, but none may be removed or renamed."""

import json
import math
from datetime import date

import pytest

import offby
from offby.reporting.serialization.scorecard import convert_to_json
from tests.reporting.reports import evaluate_laptops, evaluate_sales, fit_laptops

ROW_KEYS = "id actual predicted error"
EVALUATION_KEYS = {
    (): "schema columns verdict scores intervals unit rests_on baseline mean misses worst "
    "scores_without_worst findings leads search comparisons groups periods notes",
    ("columns",): "actual predicted weight rivals id by group time",
    ("scores",): "n dropped mae mse rmse r2 bias max_error",
    ("intervals",): "mae mse rmse r2 bias",
    ("misses",): "median p90 estimated mape wape",
    ("worst", 0): f"{ROW_KEYS} weight share_absolute share_squared scores_without columns",
    ("leads", 0): "kind columns text rows gain where effect interval examples bars features",
    ("leads", 0, "examples", 0): ROW_KEYS,
    ("leads", 0, "bars", 0): "label rows bias mae marked",
    ("search",): "columns left_out tested text",
    ("comparisons", 0): "against verdict text scores mae_change interval rmse_change "
    "rmse_interval share_won share_lost testable rows_needed lost worse_segments",
    ("comparisons", 0, "lost", 0): f"{ROW_KEYS} rival_predicted extra_miss",
    ("groups", 0): "brand n mae mse rmse r2 bias max_error",
    ("periods", 0): "start end scores rival_mae",
}


def assert_has_keys(record, keys):
    assert set(keys.split()) - set(record) == set()


@pytest.mark.parametrize(("path", "keys"), EVALUATION_KEYS.items(), ids=map(str, EVALUATION_KEYS))
def test_serialize_evaluation_keeps_released_keys(path, keys):
    record = evaluate_sales().to_dict()
    for key in path:
        record = record[key]
    assert_has_keys(record, keys)


def test_serialize_finding_keeps_released_keys():
    assert_has_keys(evaluate_laptops().to_dict()["findings"][0], "code text")


def test_serialize_gates_keeps_released_keys():
    record = offby.check(evaluate_laptops(), max_mae=50).to_dict()
    assert_has_keys(record, "schema columns passed checks scores notes")
    [check] = record["checks"]
    assert_has_keys(check, "name group passed value limit text worst")
    assert (check["value"], check["limit"], check["worst"][0]["id"]) == (76.5, 50, "J")


def test_serialize_fit_keeps_released_keys():
    keys = "schema equation intercept coefficients treatments validation train folds skill refits"
    assert_has_keys(fit_laptops().to_dict(), f"{keys} report")


def test_serialize_evaluation_survives_strict_json_round_trip():
    record = offby.evaluate([5, 5], [4, 7]).to_dict()
    assert (record["scores"]["r2"], record["intervals"]["r2"]) == (None, [None, None])
    assert json.loads(json.dumps(record, allow_nan=False)) == record


def test_convert_to_json_converts_nested_values():
    value = {"a": (1, math.inf, [math.nan, True]), "b": date(2024, 1, 31)}
    assert convert_to_json(value) == {"a": [1, None, [None, True]], "b": "2024-01-31"}
