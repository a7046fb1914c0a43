"""The cells that Markdown and HTML may contain."""

import numpy as np
import polars as pl
import pytest

import offby


@pytest.fixture(scope="module")
def customers():
    rng, row = np.random.default_rng(0), pl.int_range(400).cast(pl.String)
    age, plan = rng.uniform(20, 70, 400), rng.choice(["plan=gold", "plan=free"], 400)
    table = pl.DataFrame({"age": age, "plan": plan, "predicted": 2 * age})
    actual = 2 * age + 9 * (plan == "plan=gold") + rng.normal(size=400)
    return table.with_columns(actual=actual, email="email=" + row, ssn="ssn=" + row)


def list_exported_columns(result):
    """Return the columns with cells in the Markdown, the page and the notebook summary."""
    outputs = (result.to_markdown(verbose=True), result.to_html().partition("</main>")[0])
    assert "ssn=" not in result._repr_html_()
    return [{name for name in ("plan", "email", "ssn") if f"{name}=" in text} for text in outputs]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"plan"}),
        ({"leads": False}, set()),
        ({"leads": False, "group": "ssn"}, {"ssn"}),
        ({"show": "EMAIL"}, {"plan", "email"}),
        ({"show": "all"}, {"plan", "email", "ssn"}),
    ],
)
def test_evaluate_exports_only_named_and_lead_columns(customers, options, expected):
    assert list_exported_columns(offby.evaluate(data=customers, **options)) == [expected] * 2


def test_fit_exports_only_named_columns(customers):
    fit = offby.fit("actual", ["age", "plan"], data=customers, show=["email"], leads=False)
    assert list_exported_columns(fit) == [{"plan", "email"}] * 2


@pytest.mark.parametrize("row_count", [5, 400])
def test_finding_about_one_row_quotes_no_identifier(customers, row_count):
    table = customers.head(row_count).with_columns(customers["actual"][:row_count].scatter(0, 1e6))
    for columns in list_exported_columns(offby.evaluate(data=table)):
        assert columns <= {"plan"}


def test_terminal_and_json_keep_other_columns(customers):
    report = offby.evaluate(data=customers.drop("age", "plan"))
    assert "email=" in report.to_text()
    assert set(report.to_dict()["worst"][0]["columns"]) == {"email", "ssn"}


def test_show_flag_is_repeatable(customers, run_cli, tmp_path):
    customers.write_csv(tmp_path / "t.csv")
    output = run_cli("evaluate", "t.csv", "--markdown", "--show", "email", "--show", "ssn").stdout
    assert "email=" in output
    assert "ssn=" in output


@pytest.mark.parametrize(("show", "message"), [("emial", 'mean "email"'), (True, "show must be")])
def test_show_rejects_invalid_name(customers, show, message):
    with pytest.raises(offby.InputError, match=message):
        offby.evaluate(data=customers, show=show)
