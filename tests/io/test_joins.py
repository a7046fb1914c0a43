import json

import polars as pl
import pytest

import offby
from offby import InputError
from tests.io.tables import write_file

pytestmark = [
    pytest.mark.usefixtures("chunk_size"),
    pytest.mark.filterwarnings("ignore::offby.InputWarning"),
]
ACTUALS, PREDICTIONS = ["id,y", "a,1", "b,2", "c,4"], ["id,p", "c,6", "a,2", "b,2"]


def score_joined(left, right, **options):
    return offby.score(
        "y",
        "p",
        data=write_file(left, "a.csv"),
        join=write_file(right, "b.csv"),
        id="id",
        **options,
    )


def test_join_keeps_leading_zeros():
    scores = score_joined(["id,y", "007,1", "7,5"], ["id,p", "7,3", "007,2"])
    assert (scores.n, scores.mae) == (2, 1.5)


def test_join_ignores_row_order_and_dialect():
    left = ["id,y", *(f"k{n},{n * n}" for n in range(40))]
    right = ["P;ID", *(f"{n * n},5; k{n} " for n in reversed(range(40)))]
    scores = score_joined(left, right)
    assert (scores.n, scores.mae, scores.max_error) == (40, 0.5, 0.5)


@pytest.mark.parametrize(
    ("left", "right", "file"),
    [(["a,1", "a,5"], ["a,2", "a,3"], "a.csv"), (["a,1"], ["a,2", "a,3"], "b.csv")],
)
def test_join_rejects_duplicate_key(left, right, file):
    with pytest.raises(InputError, match=f'{file}, line 3: the id "a" is repeated'):
        score_joined(["id,y", *left], ["id,p", *right], missing="drop")


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (["d,1"], [], 'a.csv, line 5: the id "d" is not in b.csv'),
        ([], ["d,1"], 'b.csv, line 5: the id "d" is not in a.csv'),
        ([",1"], [",1"], 'a.csv, line 5: the id "" is not in b.csv'),
    ],
)
def test_unmatched_key_raises_or_is_counted(left, right, message):
    with pytest.raises(InputError, match=message):
        score_joined(ACTUALS + left, PREDICTIONS + right)
    scores = score_joined(ACTUALS + left, PREDICTIONS + right, missing="drop")
    assert (scores.n, scores.dropped, scores.mae) == (3, len(left + right), 1)


def test_join_rejects_empty_table():
    with pytest.raises(InputError, match="no rows to score"):
        score_joined(ACTUALS, ["id,p"], missing="drop")


def test_join_skips_titles_and_totals():
    scores = score_joined(
        ["Actuals", *ACTUALS, "Total,7"], ["Forecast", "", *PREDICTIONS, "Total,10"]
    )
    assert (scores.n, scores.dropped, scores.mae) == (3, 2, 1)
    assert len(offby.evaluate("y", "p", data="a.csv", id="id", join="b.csv").notes) == 2


def test_invalid_cell_error_names_both_files():
    with pytest.raises(InputError, match=r'a.csv, line 4, joined to b.csv, line 2: column "p"'):
        score_joined(ACTUALS, ["id,p", "c,x", "a,2", "b,2"])
    with pytest.raises(InputError, match=r"^b.csv, line 3: this line has 3 fields"):
        score_joined(ACTUALS, ["id,p", "c,6", "a,2,5", "b,2"])


def test_lookup_table_may_have_extra_rows():
    data = pl.DataFrame({"id": [1, 2], "y": [1, 2], "p": [2, 5]})
    shops = write_file(["id,shop", "3,z", "2,y", "1,x"])
    groups = offby.score_by("y", "p", by="shop", data=data, join=shops, id="id")
    assert groups.select("shop", "mae").rows() == [("x", 1), ("y", 3)]
    assert offby.score("y", "p", data=data, join=shops, id="id").mae == 2


def test_join_suffixes_shared_column_name():
    tables = {"data": write_file(ACTUALS), "join": {"id": list("abc"), "y": [2, 2, 6]}, "id": "id"}
    with pytest.raises(InputError, match=r'Both tables have a column "y".*"y \(joined\)"'):
        offby.score("y", "y", **tables)
    assert offby.score("y", "y (joined)", **tables).mae == 1


def test_join_requires_scored_column_in_every_file():
    data = [write_file(ACTUALS, "a.csv"), write_file(["id,x", "d,1"], "c.csv")]
    with pytest.raises(InputError, match=r'c.csv has no column "y"'):
        offby.score("y", "p", data=data, join=write_file(PREDICTIONS), id="id")


def test_score_arrays_with_table_without_scored_columns():
    table = pl.DataFrame({"shop": ["a", "b"] * 70_000})  # more than one batch
    actual, predicted = [1, 2] * 70_000, [2, 5] * 70_000
    assert offby.score(actual, predicted, data=table).mae == 2
    assert offby.evaluate(actual, predicted, data=table).scores.n == 140_000


def test_join_on_composite_key(run_cli):
    write_file(["shop,day,y", "a,1,10", "a,2,20", "b,1,30", "b,2,40"], "a.csv")
    write_file(["day,shop,p", "2,b,44", "1,a,11", "1,b,33", "2,a,22"], "b.csv")
    arguments = "evaluate a.csv --join b.csv --actual y --predicted p --id shop --id day --json"
    report = json.loads(run_cli(*arguments.split()).stdout)
    assert (report["scores"]["mae"], report["worst"][0]["id"]) == (2.5, "b / 2")
    with pytest.raises(InputError, match=r'the id "a" is repeated.*\n.*id='):
        offby.score("y", "p", data="a.csv", join="b.csv", id="shop")


def test_composite_key_does_not_confuse_parts():
    keys = {"a": ["x / y", "x"], "b": ["z", "y / z"]}
    left, right = {**keys, "y": [1, 2]}, {**keys, "p": [2, 5]}
    assert offby.score("y", "p", data=left, join=right, id=["a", "b"]).mae == 2


def test_score_warns_about_unmatched_rows():
    with pytest.warns(offby.InputWarning, match="a.csv") as warnings:
        score_joined([*ACTUALS, "d,1"], PREDICTIONS, missing="drop")
    assert [warning.filename for warning in warnings] == [__file__]
