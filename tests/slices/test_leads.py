"""The figures and conditions of a lead, against plain arithmetic on the table."""

import json

import numpy as np
import polars as pl
import pytest

import offby
from benchmarks.simulations.leads import evaluate_table
from benchmarks.simulations.slice_tables import (
    add_predictions,
    make_planted_table,
    make_unrelated_columns,
    sample_labels,
)
from tests.slices.tables import make_biased_shop_table


@pytest.mark.parametrize(
    "cause", ["category", "curve", "missing value", "drift", "hour", "label and number", "phrase"]
)
def test_mask_reproduces_figures_from_any_source(rng, cause, tmp_path):
    table, _ = make_planted_table(rng, cause, 4.0, row_count=2000)
    report = evaluate_table(table)
    lead = report.leads[0]
    mask = lead.compute_mask(table)
    actual, predicted = (table[name].to_numpy()[mask] for name in ("actual", "predicted"))
    assert lead.rows == mask.sum()
    assert lead.mean_error == pytest.approx(np.mean(actual - predicted))
    assert lead.ratio == pytest.approx(actual.sum() / predicted.sum())
    assert lead.effect == pytest.approx(lead.mean_error - report.scores.bias, abs=1e-9)
    table.write_csv(tmp_path / "table.csv")
    for data in (table.to_pandas(), tmp_path / "table.csv"):
        np.testing.assert_array_equal(lead.compute_mask(data), mask)


def test_compute_mask_rejects_table_without_column(rng):
    table = make_biased_shop_table(rng, 500)
    with pytest.raises(offby.InputError, match="shop"):
        evaluate_table(table).leads[0].compute_mask(table.drop("shop"))


@pytest.mark.parametrize("fraction", [0.15, 0.8])
def test_lead_names_wrong_rows_with_plain_mean_error(rng, fraction):
    source = np.where(rng.random(1000) < fraction, "feed", "shop")
    table = make_unrelated_columns(rng, 1000, 3).with_columns(source=source)
    report = evaluate_table(add_predictions(rng, table, -25.0 * (source == "feed")))
    [lead] = report.to_dict()["leads"]
    assert lead["mean_error"] == pytest.approx(-25)
    assert lead["conditions"] == [
        {"column": "source", "component": "value", "operator": "is_in", "values": ["feed"]}
    ]


@pytest.mark.parametrize("center", [0, 5])
def test_lead_isolates_feature_filled_with_zero(rng, center):
    """The error of a zeroed row grows with `carat`, which is no second condition."""
    carat, is_zeroed = rng.lognormal(0, 0.6, 3000), rng.random(3000) < 0.03
    width = np.where(is_zeroed, 0, rng.normal(center, 1, 3000))
    table = pl.DataFrame({"carat": carat, "width": width})
    error = rng.normal(size=3000) + 4 * carat * is_zeroed
    report = evaluate_table(add_predictions(rng, table, error))
    assert report.to_dict()["leads"][0]["conditions"] == [
        {"column": "width", "component": "value", "operator": "equals", "value": 0}
    ]
    assert report.leads[0].rows == is_zeroed.sum()


@pytest.mark.parametrize("is_proportional", [False, True])
def test_lead_distinguishes_proportional_from_constant_effect(rng, is_proportional):
    shop, size = sample_labels(rng, 3000, 8), rng.lognormal(4, 0.7, 3000)
    effect = 0.2 * size if is_proportional else 15.0
    error = rng.normal(0, 4, 3000) + effect * (shop == "v3").to_numpy()
    table = add_predictions(rng, pl.DataFrame({"shop": shop, "size": size}), error, size)
    [lead] = evaluate_table(table).leads
    assert (lead.columns, lead.slices[0].is_proportional) == (("shop",), is_proportional)
    if is_proportional:
        assert lead.ratio == pytest.approx(1.2, abs=0.01)


def test_lead_names_two_unrelated_words(rng):
    table = make_unrelated_columns(rng, 3000, 4)
    ending = rng.choice(["", " cracked", " boxed"], 3000, p=[0.9, 0.05, 0.05])
    error = rng.normal(size=3000) - 3 * (ending == " cracked") + 2 * (ending == " boxed")
    table = table.with_columns(pl.col("remark3") + pl.Series(ending))
    [lead] = evaluate_table(add_predictions(rng, table, error)).leads
    assert [each.predicate.conditions[0].phrase for each in lead.slices] == ["cracked", "boxed"]


def test_gain_of_omitted_column_includes_what_its_correlate_absorbed(rng):
    """The model uses 0.8 × `used` in place of `omitted`, which leaves 0.36 of its variance."""
    used = rng.normal(size=5000)
    omitted = 0.8 * used + 0.6 * rng.normal(size=5000)
    error = omitted - 0.8 * used + 0.6 * rng.normal(size=5000)
    table = add_predictions(rng, pl.DataFrame({"used": used, "omitted": omitted}), error)
    report = evaluate_table(table)
    [lead] = report.leads
    assert (lead.columns, lead.gain) == (("omitted",), pytest.approx(0.5, abs=0.05))
    assert report.search.predictable == pytest.approx(0.5, abs=0.05)


def test_search_reports_predictable_share_beyond_leads(rng):
    """Eight flags each add 0.25 to a noise variance of 1, and five of them are leads."""
    flags = rng.random((8, 4000)) < 0.5
    table = pl.DataFrame({f"flag{index}": flag for index, flag in enumerate(flags)})
    error = rng.normal(size=4000) + flags.sum(axis=0) - 4
    search = evaluate_table(add_predictions(rng, table, error)).search
    assert (search.predictable, search.covered) == pytest.approx((2 / 3, 5 / 12), abs=0.04)


def test_search_finds_drift_and_no_proxy(rng):
    day = np.datetime64("2024-01-01") + np.arange(2000) * 365 // 2000
    warmth = np.linspace(0, 3, 2000) + rng.normal(size=2000)
    error = rng.normal(0, 4, 2000) + np.where(day >= np.datetime64("2024-07-01"), 20, 3)
    table = add_predictions(rng, pl.DataFrame({"warmth": warmth, "day": day}), error)
    [lead] = evaluate_table(table, time="day").to_dict()["leads"]
    assert [(each["low"], each["high"]) for each in lead["conditions"]] == [("2024-07-01", None)]
    assert lead["mean_error"] == pytest.approx(20, abs=0.4)


def test_random_walk_is_described_but_not_confirmed(rng):
    day = np.datetime64("2020-01-01") + np.arange(1500)
    table = add_predictions(rng, pl.DataFrame({"day": day}), rng.normal(size=1500).cumsum())
    [lead] = evaluate_table(table).leads
    assert (lead.columns, lead.confirmed) == (("day",), False)


def test_leads_do_not_depend_on_column_names(rng):
    code = np.sort(rng.integers(0, 60, 3000))
    error = rng.normal(size=3000) + rng.normal(size=60)[code]
    table = add_predictions(rng, pl.DataFrame({"shop": code}), error)
    [first], [second] = (evaluate_table(table.rename({"shop": n})).leads for n in ("shop", "a"))
    assert (first.kind, first.rows, first.gain) == ("category", second.rows, second.gain)


@pytest.mark.parametrize("shop", ["v3", "v4"])
def test_extreme_row_does_not_distort_effect(rng, shop):
    table = make_biased_shop_table(rng, 2000)
    table[int((table["shop"] == shop).arg_max()), "actual"] = 1e7
    [lead] = evaluate_table(table).leads
    assert (lead.columns, lead.effect) == (("shop",), pytest.approx(-2.7, abs=0.4))


def test_rare_flag_on_zero_heavy_counts_is_a_lead(rng):
    flag = np.zeros(8000)
    flag[1::200] = 1  # a strided probe of the rows sees none of these
    table = pl.DataFrame({"flag": flag, "actual": rng.poisson(0.03 + 3 * flag), "predicted": 0.03})
    assert [lead.columns for lead in evaluate_table(table).leads] == [("flag",)]


def test_other_predictions_are_not_searched(rng):
    table = make_biased_shop_table(rng, 500)
    other = pl.col("actual") + rng.normal(size=500)
    table = table.with_columns(other.alias("Naive"), (other + 2).alias("Naive-hi-95"))
    assert evaluate_table(table).search.columns == ("amount0", "brand1", "stamp2", "shop")


@pytest.mark.parametrize(("features", "expected"), [("shop,brand1", []), ("brand1", ["shop"])])
def test_features_mark_columns_that_model_lacks(rng, features, expected, run_cli, tmp_path):
    make_biased_shop_table(rng, 500).write_csv(tmp_path / "table.csv")
    output = run_cli("evaluate", "table.csv", "--features", features, "--json").stdout
    assert json.loads(output)["leads"][0]["unused_columns"] == expected


def test_features_reject_unknown_column(rng):
    with pytest.raises(offby.InputError, match="shpo"):
        evaluate_table(make_biased_shop_table(rng, 100), features=["shpo"])
