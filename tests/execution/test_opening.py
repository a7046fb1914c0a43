import numpy as np
import pandas as pd
import pytest

import offby
from offby import InputError
from offby.execution.opening import open_source
from offby.io.column_names import make_unique_names
from tests.io.tables import write_file


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def open_default_source(actual=None, predicted=None, data=None, **columns):
    return open_source(actual, predicted, data=data, missing="raise", options={}, **columns)


@pytest.mark.parametrize("pair", ["actual,predicted", "Y True,y_pred", "target,prediction"])
def test_open_source_infers_conventional_pair(pair):
    roles = open_default_source(data=write_file(["Title", f"id,{pair}", "a,1,2"])).roles
    assert [roles.actual, roles.predicted] == pair.split(",")


def test_open_source_infers_one_column():
    assert (
        open_default_source("price", data=write_file(["price,y_pred", "1,2"])).roles.predicted
        == "y_pred"
    )
    with pytest.raises(InputError, match=r'no column "prize". Did you mean "price"'):
        open_default_source("prize", data="t.csv")


@pytest.mark.parametrize(
    ("header", "cause"), [("a,b,c,d", "no"), ("y_true,y_pred,actual,predicted", "more than one")]
)
def test_open_source_requires_unique_pair(header, cause):
    with pytest.raises(InputError, match=f"has {cause} conventional pair.*actual= and predicted="):
        open_default_source(data=write_file([header, "1,2,3,4"]))


def test_open_source_finds_header_by_target():
    lines = ["Model;of;prices", "Target;price", "id;age;price", "a;1;2,5", "b;2;3", "c;3;4"]
    source = open_default_source("price", data=write_file(lines), features=["age"], id="id")
    assert (source.roles.predicted, source.other_columns) == (None, ["age"])


def test_series_keeps_name_unless_taken():
    data = pd.DataFrame({"y": [1, 2], "guess": [2, 2]})
    assert open_default_source("y", data["guess"], data).roles.predicted == "guess"
    assert offby.score("y", data["y"] * 3, data=data).mae == 3
    assert open_default_source(data["y"], data["y"] * 3).roles.predicted == "predicted"


def test_open_source_names_arrays():
    roles = open_default_source([1, 2], [1, 2], against=[[0, 0], np.ones(2)], by=["a", "b"]).roles
    assert (roles.baselines, roles.by) == (("rival 1", "rival 2"), ("by",))
    assert open_default_source([1, 2], [1, 2], against=[0, 0]).roles.baselines == ("rival",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actual": "y", "predicted": [1]}, '"y" looks like a column name'),
        ({"actual": [1], "data": {"predicted": [1]}}, "Pass both actual and predicted"),
        ({"actual": [1], "predicted": [1], "join": "t.csv"}, "There is no table"),
        ({"data": {"y": [1]}, "join": {"p": [1]}}, "Name it with id="),
        ({"data": {"y": [1]}, "decimal": ";"}, "decimal= must be"),
        ({"data": {"y": [1]}, "dates": "dmy"}, "dates= must be"),
    ],
)
def test_evaluate_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        offby.evaluate(**arguments)


def test_make_unique_names_avoids_collisions():
    names = make_unique_names(["a", "a (repeat 2)", "a", None, "column 4"], "t")
    assert names == ["a", "a (repeat 2)", "a (repeat 3)", "column 4", "column 4 (repeat 2)"]


@pytest.mark.parametrize(("cell", "cause"), [("", "has no time value"), ("soon", 'holds "soon"')])
def test_invalid_time_error_names_line(cell, cause):
    lines = ["t,y,p", *(f"2024-01-{day:02},{day % 3},2" for day in range(1, 20)), f"{cell},1,2"]
    with pytest.raises(InputError, match=f't.csv, line 21: column "t" {cause}'):
        offby.evaluate("y", "p", data=write_file(lines), time="t")


def test_id_list_holds_column_names_or_row_ids():
    data = {"shop": ["a", "b"], "day": [1, 1], "y": [1, 2], "p": [1, 9]}
    for id, expected in [(["shop", "day"], "b / 1"), (["shop"], "b"), (["G", "H"], "H")]:
        assert offby.evaluate("y", "p", data=data, id=id).worst[0].id == expected
    with pytest.raises(InputError, match='no column "dya"'):
        offby.evaluate("y", "p", data=data, id=["shop", "dya"])


def test_fit_command_repeats_composite_id():
    lines = [
        "shop,day,x,y",
        *(f"{n % 2},{n // 2},{n % 7},{n % 7 + 50 * (n % 2)}" for n in range(200)),
    ]
    fit = offby.fit("y", "x", data=write_file(lines), id=["shop", "day"])
    assert "--id shop --id day" in fit.refits[0].command
