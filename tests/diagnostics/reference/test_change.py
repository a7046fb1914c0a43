"""The change from a reference table, on tables whose decomposition is known."""

import json

import numpy as np
import polars as pl
import pytest

import offby
from offby.aggregation import sample

# Every error is ±1 in a small order and ±5 in a large one, so MAE is 1 + 4 × the large share.
SMALL_ERROR, LARGE_ERROR = 1.0, 5.0
SHOPS = ["east", "north", "south", "west"]


def make_orders(seed, large_share=0.25, row_count=2000):
    rng = np.random.default_rng(seed)
    is_large = rng.permutation(row_count) < large_share * row_count
    weight_kg = rng.uniform(1, 9, row_count)
    return pl.DataFrame(
        {
            "size": np.where(is_large, "large", "small"),
            "shop": rng.permutation(np.resize(SHOPS, row_count)),
            "weight_kg": weight_kg,
            "predicted": 100 + 10 * weight_kg,
            "error": np.where(is_large, LARGE_ERROR, SMALL_ERROR) * rng.choice([-1, 1], row_count),
        }
    )


def scale_errors(table, condition, factor):
    return table.with_columns(pl.col("error") * pl.when(condition).then(factor).otherwise(1))


def add_actual(table):
    return table.with_columns(actual=pl.col("predicted") + pl.col("error")).drop("error")


def evaluate_orders(current, reference=None, **options):
    reference = add_actual(make_orders(0) if reference is None else reference)
    return offby.evaluate(data=add_actual(current), reference=reference, leads=False, **options)


def list_drivers(change):
    return [(driver.kind, *driver.columns) for driver in change.drivers]


def test_mix_shift_is_attributed_to_its_column():
    change = evaluate_orders(make_orders(1, large_share=0.5)).change
    assert (change.metric, change.verdict) == ("mae", "worse")
    assert (change.reference, change.current, change.difference) == pytest.approx((2, 3, 1))
    assert (change.mix, change.within) == pytest.approx((1, 0), abs=1e-9)
    [driver] = change.drivers
    assert (driver.kind, driver.where) == ("mix", 'size is "large"')
    assert (driver.reference_share, driver.current_share) == (0.25, 0.5)
    # The variances of the absolute errors are 3 and 4.
    assert np.ptp(change.interval) / 2 == pytest.approx(2 * (7 / 2000) ** 0.5, rel=0.02)


@pytest.mark.parametrize(
    ("metric", "difference"),
    [("rmse", 13**0.5 - 7**0.5), ("mse", 6), ("pinball:0.5", 0.5), ("within:2", -0.25)],
)
def test_mix_adds_up_for_any_metric(metric, difference):
    change = evaluate_orders(make_orders(1, large_share=0.5), metrics=[metric]).change
    assert (change.metric, change.verdict) == (metric, "worse")
    assert (change.difference, change.mix) == pytest.approx((difference, difference))


def test_order_statistic_is_explained_through_mae():
    assert evaluate_orders(make_orders(1, 0.6), metrics=["median_ae"]).change.metric == "mae"


@pytest.mark.parametrize(("factor", "verdict"), [(3, "worse"), (0.1, "better")])
def test_degraded_segment_is_within_driver(factor, verdict):
    change = evaluate_orders(scale_errors(make_orders(1), pl.col("shop") == "west", factor)).change
    assert (change.verdict, change.mix) == (verdict, 0)
    [driver] = change.drivers
    assert (driver.kind, driver.where) == ("within", 'shop is "west"')
    assert driver.contribution == pytest.approx(0.25 * 2 * (factor - 1), rel=0.15)


def test_mix_and_degradation_are_ranked_by_contribution():
    current = scale_errors(make_orders(1, large_share=0.5), pl.col("shop") == "west", 4)
    change = evaluate_orders(current).change
    assert list_drivers(change) == [("within", "shop"), ("mix", "size")]
    assert [each.contribution for each in change.drivers] == pytest.approx([2.25, 1], rel=0.1)


def test_uniform_degradation_blames_no_segment():
    change = evaluate_orders(scale_errors(make_orders(1), True, 1.5)).change
    assert (change.drivers, change.within) == ((), pytest.approx(1))


def test_new_level_is_part_of_mix():
    current = scale_errors(make_orders(1), pl.col("shop") == "west", 3)
    change = evaluate_orders(current, make_orders(0).filter(pl.col("shop") != "west")).change
    [driver] = change.drivers
    assert (driver.kind, driver.where, driver.reference_share) == ("new_level", 'shop is "west"', 0)
    assert change.mix == driver.contribution == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("filler", [None, 0.0, 5.0])
@pytest.mark.parametrize("fraction", [0.2, 1.0])
def test_column_that_lost_its_values_is_driver(filler, fraction):
    current, is_lost = make_orders(1), pl.int_range(pl.len()) < fraction * 2000
    current = current.with_columns(
        weight_kg=pl.when(is_lost).then(filler).otherwise("weight_kg"),
        predicted=pl.when(is_lost).then(150).otherwise("predicted"),
        error=pl.col("error") + (pl.col("predicted") - 150) * is_lost,
    )
    change = evaluate_orders(current).change
    assert list_drivers(change) == [("within", "weight_kg")]
    assert change.drivers[0].contribution == pytest.approx(change.difference, rel=0.1)


def test_columns_that_separate_tables_or_drift_harmlessly_are_not_drivers():
    def add_columns(table, month):
        index = np.arange(len(table))
        return table.with_columns(
            day=np.datetime64(f"2024-{month}-01") + index % 28,
            ticket=index + month * 10_000,
            month=month,
            batch=pl.lit(f"run {month}"),
            latency=np.random.default_rng(month).normal(month, size=len(table)),
            unused=pl.Series(index % 7 if month == 10 else [None] * len(table), dtype=pl.Int64),
        )

    current = scale_errors(make_orders(1), pl.col("shop") == "west", 3)
    change = evaluate_orders(add_columns(current, 11), add_columns(make_orders(0), 10)).change
    assert list_drivers(change) == [("within", "shop")]
    assert change.disjoint_columns == ("month", "batch")


def test_unshared_columns_are_named():
    current = make_orders(1).drop("shop").with_columns(channel=1)
    report = evaluate_orders(current)
    assert (report.change.reference_only, report.change.current_only) == (("shop",), ("channel",))
    assert "shop (only in the reference)" in report.to_text()


def test_random_halves_have_no_verdict_or_driver():
    table, alarm_count = make_orders(0, row_count=600), 0
    for seed in range(15):
        rows = table.sample(fraction=1, shuffle=True, seed=seed)
        change = evaluate_orders(rows[:300], rows[300:]).change
        alarm_count += change.verdict != "unclear" or bool(change.drivers)
    assert alarm_count <= 1


def test_weights_change_mix():
    current = make_orders(1).with_columns(count=1 + 2 * (pl.col("size") == "large"))
    change = evaluate_orders(
        current, make_orders(0).with_columns(count=1), sample_weight="count"
    ).change
    assert (change.difference, change.mix) == pytest.approx((1, 1))
    assert change.drivers[0].current_share == pytest.approx(0.5)


def test_groups_are_paired_across_tables():
    def make_customers(seed, first_id, factor):
        customer = first_id + np.arange(2000) % 40
        scale = np.random.default_rng(1).lognormal(size=80)[customer]
        return make_orders(seed).with_columns(pl.col("error") * scale * factor, customer=customer)

    reference = make_customers(0, 0, 1)
    same = evaluate_orders(make_customers(1, 0, 1.4), reference, group="customer").change
    other = evaluate_orders(make_customers(1, 40, 1), reference, group="customer").change
    assert (same.verdict, other.verdict, other.drivers) == ("worse", "unclear", ())


def test_figures_are_exact_beyond_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 800)
    change = evaluate_orders(make_orders(1, large_share=0.5)).change
    [driver] = change.drivers
    assert (change.difference, driver.current_share) == pytest.approx((1, 0.5))
    assert driver.contribution == pytest.approx(1, rel=0.15)


def test_each_file_is_parsed_by_its_own_format(run_cli, tmp_path):
    def write_table(table, name, **options):
        table = table.with_columns(size=pl.col("size").replace_strict({"small": 0.5, "large": 1.5}))
        add_actual(table).write_csv(tmp_path / name, **options)

    write_table(make_orders(0), "before.csv", separator=";", decimal_comma=True)
    write_table(make_orders(1, large_share=0.5), "after.csv")
    result = run_cli("evaluate", "after.csv", "--reference", "before.csv", "--no-leads", "--json")
    [driver] = json.loads(result.stdout)["change"]["drivers"]
    assert (driver["kind"], driver["columns"]) == ("mix", ["size"])
    assert (driver["reference_share"], driver["contribution"]) == pytest.approx((0.25, 1))


def test_error_in_reference_names_it():
    with pytest.raises(offby.InputError, match=r"In reference=.*predicted"):
        offby.evaluate(data=add_actual(make_orders(1)), reference={"actual": [1.0]})


@pytest.mark.parametrize("row_count", [1, 5])
def test_tiny_reference_has_no_verdict(row_count):
    assert evaluate_orders(make_orders(1), make_orders(0)[:row_count]).change.verdict == "unclear"


def make_year(error):
    day = np.datetime64("2024-01-01") + np.arange(2196) // 6
    return add_actual(
        make_orders(2, row_count=2196).with_columns(day=day).with_columns(error=error)
    )


IS_LATE = pl.col("day") >= pl.date(2024, 7, 2)  # the start of the seventh of twelve periods


@pytest.mark.parametrize(
    ("error", "score"),
    [(pl.col("error") + 6 * IS_LATE, "bias"), (pl.col("error") * (1 + IS_LATE), "mae")],
)
def test_change_over_periods_is_first_finding(error, score):
    finding = offby.evaluate(data=make_year(error), time="day", leads=False).findings[0]
    assert finding.code == "error_changed"
    assert (finding.values["score"], finding.values["start"]) == (score, "2024-07-02")


def test_stable_error_has_no_period_finding():
    assert offby.evaluate(data=make_year(pl.col("error")), time="day", leads=False).findings == ()


def test_suggested_command_explains_change_over_periods(run_cli, tmp_path):
    factor = 1 + 4 * (IS_LATE & (pl.col("shop") == "west"))
    make_year(pl.col("error") * factor).write_csv(tmp_path / "year.csv")
    command = run_cli("evaluate", "year.csv", "--time", "day").stdout.split("Next: offby ")[1]
    change = json.loads(run_cli(*command.split(), "--json").stdout)["change"]
    assert [(each["kind"], each["columns"]) for each in change["drivers"]] == [("within", ["shop"])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference_before": "2024-07-01"}, "needs time="),
        ({"reference_before": "July", "time": "day"}, "must be a date"),
        ({"reference_before": "2023-01-01", "time": "day"}, "No row has a day before"),
    ],
)
def test_invalid_reference_before_is_rejected(options, message):
    with pytest.raises(offby.InputError, match=message):
        offby.evaluate(data=make_year(pl.col("error")), **options)


def test_check_fails_on_rise_and_passes_otherwise():
    verdict = offby.check(evaluate_orders(make_orders(1, large_share=0.5)))
    assert [(check.name, check.passed) for check in verdict.checks] == [("not_worse", False)]
    assert 'size is "large"' in verdict.to_text()
    assert offby.check(evaluate_orders(make_orders(1, large_share=0.2))).passed


def test_check_fails_on_unclear_rise_beyond_max_worse():
    report = evaluate_orders(make_orders(1, 0.3, 60), make_orders(0, 0.25, 60))
    assert report.change.verdict == "unclear"
    assert (offby.check(report).passed, offby.check(report, max_worse=0.2).passed) == (False, True)


def test_check_names_degraded_group_when_total_improves():
    current = scale_errors(scale_errors(make_orders(1), True, 0.5), pl.col("shop") == "west", 3)
    checks = offby.check(evaluate_orders(current, by="shop")).checks
    assert [check.group for check in checks if not check.passed] == ["west"]
