import math

import numpy as np
import polars as pl
import pytest

import offby
from offby.io.parsing.columns import ColumnParser
from offby.io.parsing.views import ColumnView
from offby.reporting.sentences.columns import format_condition
from offby.slices.predicates import ContainsPhrase, InRange, IsIn, IsMissing
from tests.datasets import load_laptops

AGE = ColumnView(ColumnParser("age", "number"))
SOLD = ColumnView(ColumnParser("sold", "date"))
NOTES = ColumnView(ColumnParser("notes", "label"))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (InRange(AGE, 3, math.inf, (), is_integer=False), "age is 3 or more"),
        (InRange(AGE, -math.inf, 3, (), is_integer=False), "age is under 3"),
        (InRange(AGE, -math.inf, 3, (), is_integer=True), "age is 2 or less"),
        (InRange(AGE, 1, 3, (), is_integer=False), "age is 1 to just under 3"),
        (InRange(AGE, 1, 5, (0, 1, 5), is_integer=True), "age is 1"),
        (InRange(SOLD, 31, math.inf, (), is_integer=True), "sold is 1970-02-01 or later"),
        (
            InRange(ColumnView(SOLD.parser, "month"), 3, 5, (2, 3, 4, 5), is_integer=True),
            "the month of sold is March to April",
        ),
        (IsIn(NOTES, ("a", "b")), 'notes is "a" or "b"'),
        (IsMissing(AGE), "age is missing"),
        (ContainsPhrase(NOTES, "cracked"), 'notes mention "cracked"'),
    ],
)
def test_format_condition(condition, expected):
    assert format_condition(condition) == expected


def test_search_text_without_leads_states_what_was_measured():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(500, 4)), ["actual", "predicted", "width", "depth"])
    search = offby.evaluate("actual", "predicted", data=table).search
    assert search.text.startswith("No lead: none of the error is predictable from 2 columns.")
    assert search.details == "Searched width and depth."


def test_distinctive_row_text_is_marked_untested():
    report = offby.evaluate("price", "predicted", data=load_laptops(), id="laptop")
    [text] = [finding.text for finding in report.findings if finding.code == "sets_apart"]
    assert text.startswith("Untested")
    assert 'J is the only one whose screen is "cracked"' in text
    assert "too few rows" in report.search.text


def describe_shop_lead(compute_error, **options):
    rng = np.random.default_rng(0)
    shop, predicted = np.tile(np.arange(5), 120), rng.lognormal(4, 0.6, 600)
    error = compute_error(shop == 3, predicted) + rng.normal(0, 1e-3, 600)
    table = {"shop": shop, "site": np.arange(600) % 4, "y": predicted + error, "p": predicted}
    return offby.evaluate("y", "p", data=table, **options).leads[0].text


@pytest.mark.parametrize(
    ("compute_error", "options", "expected"),
    [
        (lambda mask, _: -25.0 * mask, {}, "(120 rows), predictions are 25 too high (25 to 25)."),
        (lambda mask, _: 30.0 * mask + 20, {}, "50 too low (50 to 50), against 20 too low else"),
        (lambda mask, size: 0.2 * size * mask, {}, "actual values are 20% above the predictions"),
        (lambda mask, _: -25.0 * mask, {"group": "site"}, "In these rows, that accounts for 80%"),
        (lambda mask, _: -25.0 * mask, {"features": ["site"]}, "shop is not used by the model"),
        (lambda mask, _: -25.0 * mask, {"features": ["shop"]}, "shop is used, but fitted badly"),
    ],
)
def test_lead_text_quotes_plain_figures(compute_error, options, expected):
    assert expected in describe_shop_lead(compute_error, **options)
