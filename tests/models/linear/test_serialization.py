"""Saved models. The files in `released` were written by offby 0.1.0, and must never change."""

import json
from pathlib import Path

import polars as pl
import pytest

import offby
from offby.examples import laptop_sales
from tests.models.helpers import run_fit

MODELS_DIRECTORY = Path(__file__).parents[1]
RELEASED_DIRECTORY = MODELS_DIRECTORY / "released"
VERSION_1_PATH = MODELS_DIRECTORY / "version-1.json"
RELEASED_NAMES = ["squared", "absolute", "log-target", "no-intercept"]


@pytest.mark.parametrize("name", RELEASED_NAMES)
@pytest.mark.filterwarnings("ignore::offby.InputWarning")
def test_released_model_predicts_released_values(name):
    expected = pl.read_csv(RELEASED_DIRECTORY / "predictions.csv")[name].to_list()
    model = offby.load_model(RELEASED_DIRECTORY / f"{name}.json")
    assert model.predict(RELEASED_DIRECTORY / "rows.csv") == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_released_model_is_saved_without_loss(name, tmp_path):
    original, copy = RELEASED_DIRECTORY / f"{name}.json", tmp_path / "copy.json"
    offby.load_model(original).save(copy)
    assert json.loads(copy.read_text()) == json.loads(original.read_text())


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
def test_version_1_terms_follow_documented_formula():
    data = {
        "age": [3, None], "brand": ["Birch", "Elm"], "sold": ["1970-01-11", "1970-02-01"],
        "notes": ["Cracked lid", None], "boxed": ["yes", "no"], "memory": ["8.0", "16"],
    }  # fmt: skip
    first = 500 - 90 * (3 - 2) + 40 + 0.5 * 10 + 7 - 200 + 15 + 56
    second = 500 - 100 + 12 + 0.5 * 31 + 3 + 0
    assert offby.load_model(VERSION_1_PATH).predict(data).tolist() == [first, second]


@pytest.mark.parametrize("options", [{}, {"log_target": True}, {"intercept": False}])
def test_round_trip_preserves_predictions(options, tmp_path):
    sales = laptop_sales(300).with_columns(
        pl.col("battery").replace(70, None), new=pl.col("age") < 2
    )
    features = [
        "age:category",
        "battery",
        "brand",
        "sold",
        "sold:month",
        "notes:has=cracked",
        "new",
    ]
    model = run_fit(sales, features, "price", **options).model
    model.save(tmp_path / "model.json")
    sales.write_csv(tmp_path / "sales.csv", date_format="%d/%m/%Y")
    loaded = offby.load_model(tmp_path / "model.json")
    assert loaded.predict(tmp_path / "sales.csv").tolist() == model.predict(sales).tolist()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:200], "not a valid offby model"),
        (lambda text: "[]", "not a valid offby model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer offby"),
        (lambda text: text.replace("-90.0", "NaN"), '"slope" is not a finite number'),
        (lambda text: text.replace('"has"', '"lacks"'), "no feature has the form"),
        (lambda text: json.dumps(json.loads(text) | {"terms": [3]}), '"form" is missing'),
    ],
)
def test_load_model_rejects_invalid_file(corrupt, message, tmp_path):
    (path := tmp_path / "model.json").write_text(corrupt(VERSION_1_PATH.read_text()))
    with pytest.raises(offby.InputError, match=message):
        offby.load_model(path)
