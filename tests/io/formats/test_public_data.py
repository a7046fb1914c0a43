"""Public tables as they were found."""

import pytest

import offby
from offby import InputError
from tests.io.tables import read_columns
from tests.requirements import get_public_data_path


@pytest.mark.parametrize(
    ("name", "numeric_column", "row_count", "column_count"),
    [
        ("AmesHousing.tsv", "SalePrice", 2930, 82),
        ("bike-hours.csv", "cnt", 17_379, 17),
        ("winequality-white.csv", "quality", 4898, 12),
        ("auto-mpg.csv", "mpg", 398, 9),
        ("engel.csv", "foodexp", 235, 2),
        ("stackloss.csv", "stackloss", 21, 4),
    ],
)
def test_public_table_has_published_shape(name, numeric_column, row_count, column_count):
    columns_by_name = read_columns(get_public_data_path(name), numeric_columns=[numeric_column])
    assert (len(columns_by_name.pop("locator")), len(columns_by_name)) == (row_count, column_count)


def test_ames_preserves_ids_and_na_category():
    columns_by_name = read_columns(
        get_public_data_path("AmesHousing.tsv"), numeric_columns=["SalePrice"]
    )
    assert "0908154235" in columns_by_name["PID"]
    assert "NA" in columns_by_name["Alley"]


def test_bike_counts_sum_on_every_row():
    columns_by_name = read_columns(
        get_public_data_path("bike-hours.csv"), numeric_columns=["casual", "registered", "cnt"]
    )
    assert (
        list(map(sum, zip(columns_by_name["casual"], columns_by_name["registered"], strict=True)))
        == columns_by_name["cnt"]
    )


def test_question_marks_are_missing():
    scores = offby.score(
        "mpg", "horsepower", data=get_public_data_path("auto-mpg.csv"), missing="drop"
    )
    assert (scores.n, scores.dropped) == (392, 6)


def test_first_ragged_line_is_reported():
    with pytest.raises(InputError, match="line 34: this line has 10 fields"):
        offby.score(
            "mpg", "weight", data=get_public_data_path("auto-mpg-ragged.csv"), missing="drop"
        )


@pytest.mark.parametrize(
    ("name", "row_count", "first_value"),
    [
        ("Norris", 36, 0.1),
        ("Pontius", 40, 0.11019),
        ("NoInt1", 11, 130),
        ("NoInt2", 3, 3),
        ("Filip", 82, 0.8116),
        ("Longley", 16, 60323),
        ("Wampler1", 21, 1),
        ("Wampler2", 21, 1),
        ("Wampler3", 21, 760),
        ("Wampler4", 21, 75901),
        ("Wampler5", 21, 7590001),
    ],
)
def test_whitespace_aligned_columns_are_read(name, row_count, first_value):
    columns_by_name = read_columns(get_public_data_path(f"nist/{name}.dat"), numeric_columns=["y"])
    assert (len(columns_by_name["y"]), columns_by_name["y"][0], columns_by_name["locator"][0]) == (
        row_count,
        first_value,
        61,
    )
