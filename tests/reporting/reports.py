"""Cached reports that the tests of several output formats share."""

import re
from functools import cache

import numpy as np
import polars as pl

import offby
from offby.examples import priced_sales, ten_laptops
from tests.datasets import load_laptops

SALE_COUNT = 1000
HTML_MARKUP = "</script><img src=x onerror=alert(1)>"
PLOTLY_MARKUP = "<b>%{x}</b> &amp; $1$"
NON_FINITE = re.compile(r"\b(nan|inf|infinity|null)\b", re.IGNORECASE)
DEGENERATE_INPUTS = {
    "one row": ([5], [7], {}),
    "perfect": ([1, 2, 3], [1, 2, 3], {"by": list("aab"), "against": [1, 2, 3]}),
    "constant": ([5, 5, 5], [4, 5, 7], {"time": [1, 1, 1]}),
    "huge": ([1e200, 2e200, 5e200], [2e200, 1e200, 4e200], {}),
    "tiny": ([1e-200, 2e-200, 5e-200], [2e-200, 1e-200, 4e-200], {}),
    "no weight": (
        [1, 2, 9],
        [2, 4, 3],
        {"sample_weight": [0, 1, 0], "by": list("abc"), "time": [1, 2, 3]},
    ),
    "undefined metric": ([5, 5], [4, 7], {"metrics": ["r2"], "by": list("ab"), "time": [1, 2]}),
}


def evaluate_degenerate(name):
    actual, predicted, options = DEGENERATE_INPUTS[name]
    return offby.evaluate(actual, predicted, **options)


@cache
def evaluate_laptops():
    return offby.evaluate("price", "predicted", data=load_laptops(), id="laptop", show="all")


@cache
def evaluate_sales():
    """A report with every section: a lead, a baseline model, groups and periods."""
    table = priced_sales().head(SALE_COUNT).with_columns(old=900 - 85 * pl.col("age"))
    options = {"id": "sale", "by": "brand", "time": "sold", "against": "old"}
    return offby.evaluate("price", "predicted", data=table, **options)


@cache
def fit_laptops():
    return offby.fit("price", ["age"], data=ten_laptops(), split="split", id="laptop")


@cache
def evaluate_markup():
    """A report in which every name, id and cell is markup."""
    rng = np.random.default_rng(0)
    kind, predicted = rng.integers(2, size=400), rng.normal(100, 20, 400)
    table = pl.DataFrame({
        f"{HTML_MARKUP}y": predicted + 30 * kind + rng.normal(0, 3, 400),
        f"{HTML_MARKUP}p": predicted,
        f"{PLOTLY_MARKUP}baseline": predicted + 40,
        f"{HTML_MARKUP}id": [f"{PLOTLY_MARKUP}{row}" for row in range(400)],
        f"{PLOTLY_MARKUP}kind": np.array([HTML_MARKUP, PLOTLY_MARKUP])[kind],
        f"{PLOTLY_MARKUP}day": np.arange(400),
        f"{HTML_MARKUP}note": '" autofocus onfocus="alert(1)\u202e<!--<script>',
    })  # fmt: skip
    actual, predicted, baseline, id_column, kind, day, _ = table.columns
    return offby.evaluate(
        actual, predicted, data=table, against=baseline, id=id_column, by=kind, time=day, show="all"
    )
