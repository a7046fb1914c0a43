"""The text of a fit."""

import polars as pl
import pytest

import offby
from offby.examples import ten_laptops
from offby.models.results import Coefficient, ModelDescription
from offby.reporting.commands import format_fit_command
from offby.reporting.sentences.fit import format_equation


def test_fit_text_gives_model_split_and_findings():
    fit = offby.fit("price", ["age", "screen"], data=ten_laptops(), split="split")
    text = " ".join(fit.to_text(verbose=True).split())
    assert "The rule - price = 961.379 - 112.414 × age" in text
    assert 'screen has a level that training never showed in 1 row ("cracked")' in text
    assert "The rows marked test in split are held back." in text
    assert "screen never varies in the training rows, so" in text
    assert "6 training rows for 2 coefficients" in text


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ModelDescription("y", False), "y = 0"),
        (ModelDescription("y", True, -1.5, (Coefficient("c=a", 2, "indicator"),)),
         "y = exp(-1.5 + 2 × [c=a])"),
        (ModelDescription("y", False, None, (Coefficient("day", -2, "date"),)),
         "y = -2 × (days from 1970 to day)"),
        (ModelDescription("y", True, estimator_name="Ridge"),
         "y is predicted by Ridge in logarithms"),
    ],
)  # fmt: skip
def test_format_equation(model, expected):
    assert format_equation(model) == expected


def test_command_for_file_is_quoted_for_shell():
    command = format_fit_command("y", ["a,b", "c"], "my data.csv", {"intercept": False, "seed": 0})
    assert command == """offby fit 'my data.csv' --target y --features '"a,b",c' --no-intercept"""


def test_command_for_frame_is_python_call():
    command = format_fit_command("y", ["a"], pl.DataFrame(), {"holdout": 0.5})
    assert command == "offby.fit('y', ['a'], data=data, holdout=0.5)"
