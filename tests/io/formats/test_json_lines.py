import math

import pytest

import offby
from offby import InputError
from tests.io.tables import read_columns, write_file

pytestmark = pytest.mark.usefixtures("chunk_size")
VALID_LINES = ['{"y": 1, "p": 2, "z": 1}'] * 12


def test_late_keys_and_types_are_preserved():
    late = ['{"y": 1.5, "p": "2.5", "z": [1], "new": true}', '{"p": 1, "y": 1, "z": {"a": 1}}']
    columns = read_columns(write_file([*VALID_LINES, *late]))
    assert (columns["y"][-2], columns["p"][-2]) == (1.5, 2.5)
    assert columns["z"][-3:] == ["1", "[1]", '{"a": 1}']
    assert columns["new"][-3:] == [None, "true", None]


def test_nan_literal_is_missing():
    data = write_file(['{"y": 1, "p": 2, "z": NaN}', "", '{"y": NaN, "p": 2}'])
    with pytest.raises(InputError, match='line 3: column "y" has no value'):
        offby.score("y", "p", data=data)
    assert offby.score("y", "p", data=data, missing="drop").dropped == 1


def test_decimal_separator_applies_only_to_strings():
    data = write_file(['{"y": 1.234, "p": 1}', '{"y": "1.234", "p": 1}', '{"y": "2,5", "p": 1}'])
    assert read_columns(data)["y"] == [1.234, 1234, 2.5]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"y": 1, "p"', "this is not one whole JSON object"),
        ("[1, 2]", "this is not one whole JSON object"),
        ('{"y": 9007199254740993, "p": 1}', ".* too many digits"),
        ('{"y": true, "p": 1}', '.* holds "true"'),
    ],
)
def test_invalid_line_error_names_line(line, message):
    with pytest.raises(InputError, match=f"line 13: {message}"):
        offby.score("y", "p", data=write_file([*VALID_LINES, line]))


def test_json_array_is_rejected():
    with pytest.raises(InputError, match="one JSON array"):
        offby.score("y", "p", data=write_file('[\n {"y": 1, "p": 2}\n]'))


@pytest.mark.parametrize("other_line", ["", '{"y": 2, "p": 2, "z": NaN}', '{"y": "2", "p": 2}'])
def test_repeated_key_has_first_value_regardless_of_other_lines(other_line):
    assert read_columns(write_file(['{"y": 1, "p": 2, "y": 99}', other_line]))["y"][0] == 1


def test_non_finite_literals_in_strings_are_unchanged():
    data = write_file(['{"y": -Infinity, "p": NaN, "z": "a \\" NaN"}'])
    assert read_columns(data) == {"y": [-math.inf], "p": [None], "z": ['a " NaN'], "locator": [1]}


def test_decimal_option_does_not_change_unscored_numbers():
    data = write_file([f'{{"y": {x}, "p": 1, "x": {x}}}' for x in (1.125, 2.125, 3.625, 4.125)])
    model = offby.fit("y", "x", data=data, decimal=",").model
    assert model.predict({"x": [10]}) == pytest.approx([10])
