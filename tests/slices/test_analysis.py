"""The lead search from end to end, on tables with a known cause."""

import numpy as np
import polars as pl
import pytest

import offby
from benchmarks.simulations.leads import evaluate_table
from benchmarks.simulations.slice_tables import (
    add_predictions,
    make_noise_table,
    make_unrelated_columns,
    sample_labels,
)
from offby.examples import priced_sales
from tests.datasets import load_ames, load_bike_hours, load_laptops
from tests.slices.tables import find_lead_columns, get_finding, make_biased_shop_table


def test_search_finds_omitted_features_in_ames():
    leads = offby.evaluate("SalePrice", "predicted", data=load_ames(), id="PID").leads
    assert (leads[0].kind, leads[0].rows) == ("curve", 138)
    assert leads[0].where == "Overall Qual is 9 or more"
    columns = [column for lead in leads for column in lead.columns]
    assert "Neighborhood" in columns
    assert any("Bsmt" in column for column in columns)
    gains = [lead.gain for lead in leads]
    assert gains == sorted(gains, reverse=True)
    example_ids = [row.id for lead in leads for row in lead.examples]
    assert len(set(example_ids)) == len(example_ids)


def test_search_finds_hour_and_excludes_leak_in_bike_hours():
    report = offby.evaluate("cnt", "predicted", data=load_bike_hours())
    assert report.leads[0].columns == ("hr",)
    assert report.leads[0].gain > 0.43  # the share of the hourly mean errors alone
    assert get_finding(report, "leak").columns == ("casual", "registered")
    assert not {"casual", "registered", "instant"} & set(report.search.columns)


@pytest.mark.parametrize("seed", range(5))
def test_search_finds_cracked_screens(seed):
    sales = priced_sales()
    [lead] = offby.evaluate("price", "predicted", data=sales, id="sale", seed=seed).leads
    assert lead.where == 'screen is "cracked"'
    assert lead.rows == (sales["screen"] == "cracked").sum()
    assert lead.effect == pytest.approx(-240, abs=20)
    assert {row.id for row in lead.examples} <= set(sales.filter(screen="cracked")["sale"])


@pytest.mark.parametrize("seed", range(5))
def test_search_prefers_word_to_whole_texts(seed):
    sales = priced_sales().drop("screen")
    [lead] = offby.evaluate("price", "predicted", data=sales, id="sale", seed=seed).leads
    assert (lead.kind, lead.features) == ("word", ("notes:has=cracked",))


def test_search_prefers_word_among_few_distinct_texts(rng):
    texts = ["works well", "barely used", "in its box", "cracked screen", "lid is cracked"]
    notes = pl.Series(rng.choice(texts, 3000, p=[0.32, 0.32, 0.3, 0.03, 0.03]))
    error = rng.normal(size=3000) - 4 * notes.str.contains("cracked").to_numpy()
    [lead] = evaluate_table(add_predictions(rng, pl.DataFrame({"notes": notes}), error)).leads
    assert lead.features == ("notes:has=cracked",)


def test_split_ignores_last_digit_of_predictions():
    sales = priced_sales()
    perturbed = sales.with_columns(predicted=np.nextafter(sales["predicted"].to_numpy(), 0))
    expected = offby.evaluate("price", "predicted", data=sales).leads[0]
    lead = offby.evaluate("price", "predicted", data=perturbed).leads[0]
    assert lead.effect == pytest.approx(expected.effect, rel=1e-9)


def test_lead_reports_effect_interval_and_gain(rng):
    table = make_biased_shop_table(rng, 20_000)
    [lead] = evaluate_table(table).leads
    # 10% of the errors are shifted by −3, so the bias is −0.3 and the mean square is 1.9.
    assert lead.rows == (table["shop"] == "v3").sum()
    assert lead.interval.low < lead.effect < lead.interval.high < lead.interval.low + 0.2
    assert lead.effect == pytest.approx(-2.7, abs=0.1)
    assert lead.gain == pytest.approx(0.81 / 1.9, abs=0.03)
    assert [bar.rows for bar in lead.bars] == [lead.rows, 20_000 - lead.rows]


def test_lead_examples_have_typical_error(rng):
    table = make_biased_shop_table(rng).with_row_index("sale")
    outlier_ids = table.filter(shop="v3")["sale"][:3].to_list()
    table = table.with_columns(pl.col("actual") - 12 * pl.col("sale").is_in(outlier_ids))
    examples = evaluate_table(table, id="sale").leads[0].examples
    assert [row.error for row in examples] == pytest.approx([-3] * 3, abs=0.5)


def test_scatter_lead_is_last_with_zero_gain(rng):
    table = make_biased_shop_table(rng, shift=-0.8).with_columns(old=rng.random(4000) < 0.1)
    table = table.with_columns(pl.col("actual") + pl.col("old") * rng.normal(0, 3, 4000))
    shift, scatter = evaluate_table(table).leads
    assert (shift.columns, scatter.columns) == (("shop",), ("old",))
    assert (scatter.kind, scatter.gain) == ("scatter", 0)
    assert scatter.scatter_ratio == pytest.approx(10**0.5, rel=0.15)


def test_search_returns_five_largest_leads(rng):
    flags = rng.random((8, 6000)) < 0.2
    table = pl.DataFrame({f"flag{index}": flag for index, flag in enumerate(flags)})
    table = add_predictions(rng, table, rng.normal(size=6000) + 1.4 ** np.arange(8) @ flags)
    assert find_lead_columns(table) == [(f"flag{index}",) for index in (7, 6, 5, 4, 3)]


def test_search_without_leads_lists_searched_columns(rng):
    report = evaluate_table(make_noise_table(rng, 1000, 3, "normal"))
    assert report.leads == ()
    assert report.search.tested
    assert report.search.columns == ("amount0", "brand1", "stamp2")


def get_distinctive_values(report):
    cells = get_finding(report, "sets_apart").values["cells"]
    return [(cell.view.column, cell.value) for cell in cells]


def test_small_table_reports_distinctive_value_of_worst_row():
    report = offby.evaluate("price", "predicted", data=load_laptops(), id="laptop")
    assert report.leads == ()
    assert not report.search.tested
    assert get_finding(report, "sets_apart").values["row_id"] == "J"
    assert get_distinctive_values(report)[0] == ("screen", "cracked")


def test_single_outlier_is_not_a_lead(rng):
    table = make_noise_table(rng, 2000, 3, "normal").with_columns(unit=pl.lit("kg"))
    table[7, "unit"], table[7, "actual"] = "g", 100_000.0
    report = evaluate_table(table)
    assert report.leads == ()
    assert get_distinctive_values(report) == [("unit", "g")]


@pytest.mark.parametrize("seed", range(4))
def test_single_outlier_does_not_mask_lead(rng, seed):
    table = make_biased_shop_table(rng)
    table[7, "actual"] = 1000.0
    assert find_lead_columns(table, seed=seed) == [("shop",)]


def test_zero_weight_rows_are_ignored(rng):
    table = make_biased_shop_table(rng)
    assert find_lead_columns(table, sample_weight=(table["shop"] != "v3").cast(float)) == []


def test_effect_is_weighted_and_invariant_to_weight_scale(rng):
    table, is_heavy = make_biased_shop_table(rng), rng.random(4000) < 0.5
    # Only the shop's heavy rows are shifted, and they have 90% of its weight.
    is_restored = (table["shop"] == "v3").to_numpy() & ~is_heavy
    table = table.with_columns(pl.col("actual") + 3 * is_restored)
    lead, scaled = (
        evaluate_table(table, sample_weight=(1 + 8 * is_heavy) * scale).leads[0]
        for scale in (1, 1e9)
    )
    assert lead.effect == pytest.approx(-2.7 * 0.9, abs=0.3)
    assert (scaled.effect, *scaled.interval) == pytest.approx((lead.effect, *lead.interval))


@pytest.mark.parametrize("prediction_kind", ["constant", "integer", "continuous"])
def test_search_finds_cause_in_ratings(rng, prediction_kind):
    late = rng.random(3000) < 0.1
    predicted = {
        "constant": np.full(3000, 3.0),
        "integer": rng.integers(3, 5, 3000),
        "continuous": rng.uniform(3, 4, 3000),
    }[prediction_kind]
    actual = np.round(predicted + rng.normal(0, 0.7, 3000) - late).clip(1, 5)
    table = pl.DataFrame({"late": late, "shop": sample_labels(rng, 3000, 3)})
    assert find_lead_columns(table.with_columns(actual=actual, predicted=predicted)) == [("late",)]


@pytest.mark.parametrize(("name", "order_rows"), [("outlet", np.asarray), ("shop", np.sort)])
def test_integer_column_is_searched_as_category(rng, name, order_rows):
    code = order_rows(rng.integers(0, 100, 6000))
    error = rng.normal(size=6000) + rng.normal(size=100)[code]
    [lead] = evaluate_table(add_predictions(rng, pl.DataFrame({name: code}), error)).leads
    assert (lead.kind, lead.features) == ("category", (f"{name}:category",))


def test_search_finds_sort_key_in_sampled_table(rng):
    shop = np.sort(rng.integers(0, 30, 300_000))
    error = rng.normal(size=len(shop)) + 4 * (shop == 3)
    [lead] = evaluate_table(add_predictions(rng, pl.DataFrame({"shop": shop}), error)).leads
    assert (lead.where, lead.rows) == ("shop is 3", (shop == 3).sum())


@pytest.mark.parametrize("options", [{}, {"time": "day"}])
def test_search_finds_step_change_in_time_series(rng, options):
    table = pl.DataFrame({"day": np.datetime64("2010-01-01") + np.arange(5000)})
    error = rng.normal(size=5000) + 5 * (np.arange(5000) >= 4900)
    [lead] = evaluate_table(add_predictions(rng, table, error), **options).leads
    assert (lead.kind, lead.rows) == ("drift", pytest.approx(100, abs=15))


def test_search_does_not_confirm_lead_with_few_groups(rng):
    table = make_biased_shop_table(rng).with_columns(site=rng.integers(0, 4, 4000))
    report = evaluate_table(table, group="site")
    assert [(lead.columns, lead.confirmed) for lead in report.leads] == [(("shop",), False)]


def test_search_finds_noiseless_cause(rng):
    cracked = rng.random(1000) < 0.05
    table = make_unrelated_columns(rng, 1000, 5).with_columns(cracked=cracked)
    assert find_lead_columns(add_predictions(rng, table, -240.0 * cracked)) == [("cracked",)]


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_lead_is_invariant_to_target_scale(rng, scale):
    table = make_biased_shop_table(rng)
    [expected] = evaluate_table(table).leads
    [lead] = evaluate_table(table.with_columns(pl.col("actual", "predicted") * scale)).leads
    assert (lead.where, lead.rows) == (expected.where, expected.rows)
    assert lead.effect / scale == pytest.approx(expected.effect, rel=0.1)


@pytest.mark.parametrize("error", [0.0, 5.0])
def test_constant_error_has_no_lead(rng, error):
    table = add_predictions(rng, make_unrelated_columns(rng, 2000), np.full(2000, error))
    assert find_lead_columns(table) == []


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_omitted_column_that_other_columns_mostly_predict(seed):
    rng = np.random.default_rng(seed)
    known, remainder = rng.normal(size=(5, 600)), rng.normal(size=600)
    area = known.sum(axis=0) + 0.8 * remainder
    table = pl.DataFrame({f"x{index}": values for index, values in enumerate(known)})
    predicted = 50 + known.sum(axis=0)
    actual = predicted + 0.35 * remainder + rng.normal(size=600)
    table = table.with_columns(area=area, predicted=predicted, actual=actual)
    lead = evaluate_table(table).leads[0]
    assert "area" in lead.columns
    assert lead.gain == pytest.approx(0.35**2 / (1 + 0.35**2), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_scatter_in_few_rows(seed):
    rng = np.random.default_rng(seed)
    is_imported = rng.permutation(500) < 8
    table = make_unrelated_columns(rng, 500, 5).with_columns(imported=is_imported)
    error = np.where(is_imported, np.resize([4.0, -4.0], 500), rng.normal(size=500))
    lead = evaluate_table(add_predictions(rng, table, error)).leads[0]
    assert (lead.kind, lead.columns, lead.confirmed) == ("scatter", ("imported",), True)
