import re
import shlex

import numpy as np
import polars as pl
import pytest

import offby
from offby.examples import priced_sales
from tests.datasets import load_ames

AMES_FIT = ["fit", "ames.csv", "--target", "SalePrice", "--features", "Gr Liv Area,Overall Qual"]


def test_ames_fit_prints_at_most_45_lines(run_cli, tmp_path):
    load_ames().drop("predicted").write_csv(tmp_path / "ames.csv")
    lines = run_cli(*AMES_FIT).stdout.splitlines()
    assert 20 < len(lines) <= 45
    assert max(map(len, lines[:-1])) <= 100


def test_healthy_model_prints_at_most_20_lines():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(2000, 15)))
    predicted = 200 + 30 * table["column_0"]
    table = table.with_columns(predicted=predicted, actual=predicted + rng.normal(size=2000))
    report = offby.evaluate(data=table)
    assert not report.findings + report.leads
    assert len(str(report).splitlines()) <= 20


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "--actual", "price"],
        ["fit", "--target", "price", "--features", "age,memory,brand"],
    ],
)
def test_next_command_runs(arguments, run_cli, tmp_path):
    priced_sales().write_csv(tmp_path / "my sales.csv")
    output = run_cli(*arguments, "my sales.csv", "--verbose", "--html", "page.html").stdout
    program, *next_arguments = shlex.split(re.search(r"^Next: (.*)", output, re.M)[1])
    assert (program, run_cli(*next_arguments).returncode) == ("offby", 0)
    assert "screen" in next_arguments[-1]


def test_details_are_hidden_folded_or_expanded():
    report = offby.evaluate("price", "predicted", data=priced_sales(), id="sale", leads=False)
    fifth, sixth = (row.id for row in report.worst[4:6])
    assert (fifth in str(report), sixth in str(report)) == (True, False)
    assert sixth in report.to_text(verbose=True)
    summary, details = report.to_markdown().split("<details>")
    assert (sixth in summary, sixth in details) == (False, True)
    assert "<details>" not in report.to_markdown(verbose=True)
