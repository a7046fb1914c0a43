import json
import math
import pickle

import numpy as np
import polars as pl
import pytest

import offby
from offby.aggregation import sample, value_sample
from offby.examples import priced_sales

LAPTOPS = {"actual": [410, 600, 620, 470], "predicted": [401, 625, 625, 737], "id": list("GHIJ")}
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(50, 10, 300)
ACCURATE, EQUALLY_ACCURATE, NOISY = ACTUAL + RNG.normal(size=(3, 300)) * [[1], [1], [2]]


def list_outcomes(result):
    assert bool(result) == result.passed == all(check.passed for check in result.checks)
    return [(check.name, check.group, check.passed) for check in result.checks]


def test_each_limit_has_a_check_and_failures_list_worst_rows():
    result = offby.check(offby.evaluate(**LAPTOPS), max_mae=80, max_rmse=100, min_r2=-2)
    assert list_outcomes(result) == [
        ("max_mae", None, True), ("max_rmse", None, False), ("min_r2", None, True),
    ]  # fmt: skip
    assert [[row.id for row in check.worst] for check in result.checks] == [[], list("JHG"), []]
    assert (result.checks[0].value, result.checks[0].limit) == (76.5, 80)
    assert result.to_dict()["passed"] is False


def test_limit_is_inclusive():
    assert offby.check(offby.evaluate([0.1, 0.2], [0, 0]), max_mae=0.15)
    assert not offby.check(offby.evaluate([1.00004], [0]), max_mae=1)


def test_zero_limit_is_applied():
    result = offby.check(offby.evaluate(ACTUAL, ACCURATE), max_mae=0)
    assert list_outcomes(result) == [("max_mae", None, False)]


@pytest.mark.parametrize(
    ("predicted", "passed"),
    [(ACCURATE, True), (np.full(300, ACTUAL.mean()), False), (-ACCURATE, False)],
)
def test_default_gate_requires_beating_mean(predicted, passed):
    result = offby.check(offby.evaluate(ACTUAL, predicted))
    assert list_outcomes(result) == [("beats_mean", None, passed)]


def test_undefined_score_fails():
    constant = offby.evaluate([5, 5, 5], [5, 5, 5])
    assert not offby.check(constant)
    assert not offby.check(constant, min_r2=-1e9)
    zero_weight = offby.evaluate([1, 2], [1, 2], by=["a", "b"], sample_weight=[1, 0])
    assert list_outcomes(offby.check(zero_weight, max_mae=9))[-1] == ("max_mae", "b", False)


def test_limit_applies_to_each_group():
    result = offby.check(offby.evaluate(**LAPTOPS, by=["10", "9", None, "10"]), max_mae=20)
    assert list_outcomes(result)[1:] == [
        ("max_mae", "9", False), ("max_mae", "10", False), ("max_mae", "(missing)", True),
    ]  # fmt: skip
    assert [check.worst[0].id for check in result.checks[1:3]] == ["H", "J"]


@pytest.mark.parametrize(
    ("predicted", "baseline", "passed"),
    [
        (ACCURATE, NOISY, True),
        (ACCURATE, EQUALLY_ACCURATE, True),
        (EQUALLY_ACCURATE, ACCURATE, True),
        (NOISY, ACCURATE, False),
    ],
)
def test_not_worse_tolerates_sampling_noise(predicted, baseline, passed):
    result = offby.check(offby.evaluate(ACTUAL, predicted, against=baseline), max_worse=0.2)
    assert list_outcomes(result) == [("not_worse", None, passed)]
    assert len(result.checks[0].worst) == (0 if passed else 3)


@pytest.mark.parametrize("cluster_count", [1, 3])
def test_worse_model_fails_with_too_few_clusters_to_test(cluster_count):
    group = np.arange(300) % cluster_count
    assert not offby.check(offby.evaluate(ACTUAL, NOISY, against=ACCURATE, group=group))
    assert offby.check(offby.evaluate(ACTUAL, ACCURATE, against=NOISY, group=group))


@pytest.mark.parametrize("limit", [math.nan, math.inf, "80", True])
def test_check_rejects_invalid_limit(limit):
    with pytest.raises(offby.InputError, match="max_mae= must be a finite number"):
        offby.check(offby.evaluate(**LAPTOPS), max_mae=limit)


def test_check_rejects_scores():
    with pytest.raises(offby.InputError, match="evaluate"):
        offby.check(offby.score([1], [1]))


def check_pair(predicted, baseline, actual=ACTUAL, gate=(), **options):
    report = offby.evaluate(actual, predicted, against={"prod": baseline}, leads=False, **options)
    return offby.check(report, **dict(gate))


def list_failures(result):
    return [(check.name, check.group) for check in result.checks if not check.passed]


def test_ruined_shops_fail_in_any_row_order():
    rng, shop = np.random.default_rng(1), np.repeat(np.arange(20), 250)
    actual = rng.normal(100, 10, 5000)
    baseline = actual + rng.normal(size=5000)
    predicted = np.where(shop < 3, 0, baseline)
    results = [
        check_pair(predicted[order], baseline[order], actual[order])
        for order in (np.arange(5000), rng.permutation(5000))
    ]
    # Only the report's own verdict counts blocks of rows as one.
    assert [each.report.comparisons[0].verdict for each in results] == ["unclear", "worse"]
    ordered, shuffled = (result.checks[0] for result in results)
    assert (ordered.passed, shuffled.passed) == (False, False)
    assert ordered.comparison.verdict == shuffled.comparison.verdict == "worse"
    expected = pytest.approx(shuffled.comparison.changes[0].interval)
    assert ordered.comparison.changes[0].interval == expected


def test_gate_on_sampled_table_does_not_depend_on_row_order(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 100)
    monkeypatch.setattr(value_sample, "MAX_VALUE_COUNT", 120)
    time, size = np.random.default_rng(1).uniform(0, 100, (2, 300))
    table = pl.DataFrame({"y": ACTUAL, "p": ACCURATE, "b": EQUALLY_ACCURATE, "t": time, "x": size})
    ordered, shuffled = (
        check_pair("p", "b", "y", data=rows, time="t", by="x").checks
        for rows in (table.sort("t"), table)
    )
    assert [check.group for check in ordered] == [check.group for check in shuffled]
    assert len(ordered) == 11
    for first, second in zip(ordered, shuffled, strict=True):
        expected = pytest.approx(second.comparison.changes[0].interval)
        assert first.comparison.changes[0].interval == expected


def test_tripled_error_in_series_of_unequal_scale_fails():
    rng, series = np.random.default_rng(1), np.repeat(np.arange(26), 30)
    errors = rng.normal(size=780) * 3.0**series
    options = {"group": series, "time": np.tile(np.arange(30), 26)}
    [check] = check_pair(3 * errors, errors, rng.normal(size=780), **options).checks
    assert not check.passed


def test_one_catastrophic_row_fails():
    predicted = np.where(np.arange(300) == 7, 1e4, ACCURATE)
    [check] = check_pair(predicted, NOISY).checks
    assert (check.passed, check.comparison.verdict) == (False, "unclear")
    assert check.worst[0].id == "index 7"
    assert check.comparison.rows_needed > 300


@pytest.mark.parametrize(
    ("gate", "passed"), [({}, False), ({"max_worse": "10%"}, True), ({"max_worse": 0.099}, False)]
)
def test_max_worse_bounds_unclear_degradation(gate, passed):
    actual = np.array([10.0, 20, 30])
    assert bool(check_pair(actual + 1.1, actual + 1, actual, gate)) == passed


def test_clearly_worse_model_fails_within_tolerance():
    result = check_pair(ACTUAL + 1.01 * (ACCURATE - ACTUAL), ACCURATE)
    assert (result.passed, result.checks[0].comparison.verdict) == (False, "worse")


def test_mixed_verdict_fails_until_metric_is_named():
    heavy_tailed = ACTUAL + np.where(np.arange(300) % 20, 0.1, 7)
    report = offby.evaluate(ACTUAL, heavy_tailed, against=ACCURATE, leads=False)
    [check] = offby.check(report).checks
    assert (check.passed, check.comparison.verdict) == (False, "mixed")
    assert offby.check(report, metrics="mae")
    assert not offby.check(report, metrics=["rmse", "mae"])


def test_true_rate_beats_zero_on_sparse_counts():
    rng = np.random.default_rng(1)
    rate = rng.uniform(0.1, 0.6, 2000)
    counts, zeros = rng.poisson(rate), np.zeros(2000)
    result = check_pair(rate, zeros, counts)
    assert (result.passed, result.report.primary_metric) == (True, "rmse")
    assert not check_pair(zeros, rate, counts)
    assert check_pair(zeros, rate, counts, metrics="mae")


@pytest.mark.parametrize(
    ("predicted", "passed"), [(ACCURATE, True), (NOISY, False), (NOISY + 1e-3, False)]
)
def test_must_beat_requires_verdict_better(predicted, passed):
    result = check_pair(predicted, NOISY, gate={"must_beat": "prod"})
    assert list_outcomes(result) == [("must_beat", None, passed)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metrics": "median_ae"},
        {"metrics": "within:1"},
        {"group": np.arange(3000) % 30},  # each group is one cluster
        {"time": np.arange(3000) // 1000},  # too few blocks for a test
        {"time": np.arange(3000)},
    ],
)
def test_ruined_group_fails_although_model_is_better_overall(options):
    rng, source = np.random.default_rng(1), np.arange(3000) % 30
    actual, errors, baseline_errors = rng.normal(size=(3, 3000)) * [[10], [0.5], [1]]
    errors[source == 4] *= 6
    result = check_pair(actual + errors, actual + baseline_errors, actual, by=source, **options)
    assert list_failures(result) == [("not_worse", "4")]


def test_group_must_be_both_clearly_and_materially_worse():
    errors, source = np.abs(ACCURATE - ACTUAL), np.arange(300) % 3
    factors = np.array([0.5, 1.04, 1.06])[source]
    result = check_pair(ACTUAL + factors * errors, ACTUAL + errors, by=source)
    assert [check.comparison.verdict for check in result.checks[2:]] == ["worse", "worse"]
    assert list_failures(result) == [("not_worse", "2")]


def test_group_emptied_by_dropping_fails():
    table = {"y": [1, 2, 3, 4, None], "p": [1, 2, None, None, None], "g": [*"aaab", None]}
    report = offby.evaluate("y", "p", data=table, by="g", missing="drop")
    assert list_failures(offby.check(report, max_mae=1)) == [("has_rows", "b")]


@pytest.mark.parametrize("is_reversed", [False, True])
def test_group_emptied_by_join_fails(is_reversed):
    tables = [{"id": [1, 2, 3], "y": [1, 2, 3], "g": list("aab")}, {"id": [2, 1], "p": [2, 1]}]
    data, join = map(pl.DataFrame, tables[::-1] if is_reversed else tables)
    report = offby.evaluate("y", "p", data=data, join=join, id="id", by="g", missing="drop")
    assert list_failures(offby.check(report, max_mae=1)) == [("has_rows", "b")]


# The errors are 9, −25, −5 and −267.
@pytest.mark.parametrize(
    ("keyword", "metrics", "value"),
    [
        ("max_bias", (), 72),
        ("max_max_error", (), 267),
        ("max_median_ae", (), 17),
        ("max_wape", (), 306 / 2100),
        ("max_pinball:0.9", (), (0.9 * 9 + 0.1 * 297) / 4),
        ("max_pinball", "pinball:0.9", (0.9 * 9 + 0.1 * 297) / 4),
        ("min_within:10", (), 0.5),
        ("min_cost", offby.make_metric("cost", lambda y, p: (p - y).clip(0)), 297 / 4),
    ],
)
def test_limit_exists_for_any_metric(keyword, metrics, value):
    report = offby.evaluate(**LAPTOPS, metrics=metrics, by=[1] * 4, leads=False)
    stricter = value * (0.999 if keyword.startswith("max") else 1.001)
    assert offby.check(report, **{keyword: value})
    assert [check.passed for check in offby.check(report, **{keyword: stricter}).checks] == [
        False
    ] * 2


def test_limit_does_not_restrict_domain_of_baseline():
    report = offby.evaluate([1, 2, 3], [1, 2, 3], against=[-5, 2, 3])
    assert offby.check(report, max_rmsle=0.1)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"max_mape": 10}, 'Write max_mape="10%" or max_mape=0.1'),
        ({"max_mae": "10%"}, "must be a finite number"),
        ({"max_worse": -0.1}, "must not be negative"),
        ({"max_mea": 1}, "max_mea= names no metric"),
        ({"max_pinball": 1}, 'as in metrics="pinball:0.9"'),
        ({"must_beat": "old"}, "baseline models are: prod"),
        ({"must_beat": "prod", "metrics": "median_ae"}, "no interval"),
    ],
)
def test_check_rejects_invalid_gate(gate, message):
    with pytest.raises(offby.InputError, match=message):
        check_pair(ACCURATE, NOISY, gate=gate)


def test_max_worse_requires_baseline():
    with pytest.raises(offby.InputError, match="against="):
        offby.check(offby.evaluate(**LAPTOPS), max_worse=0.1)


def test_new_metric_requires_unchanged_rows():
    predicted = np.array([2.0, 5.0])
    report = offby.evaluate([1, 3], predicted)
    with pytest.raises(offby.InputError, match=r"metrics=\['smape'\]"):
        offby.check(pickle.loads(pickle.dumps(report)), max_smape=1)
    predicted[1] = 9
    with pytest.raises(offby.InputError, match="changed"):
        offby.check(report, max_smape=1)


def test_cli_limit_computes_metric_without_making_it_primary(run_cli, tmp_path):
    priced_sales().with_columns(rule=961 - 112 * pl.col("age")).write_csv(tmp_path / "sales.csv")
    gate = ["--must-beat", "rule", "--max-median-ae", "1", "--min-within:10%=50%", "--json"]
    run = run_cli("check", "sales.csv", "--actual", "price", "--predicted", "predicted", *gate)
    output = json.loads(run.stdout)
    assert (run.returncode, output["primary_metric"]) == (1, "mae")
    assert [(check["name"], check["passed"]) for check in output["checks"]] == [
        ("max_median_ae", False), ("min_within:10%", True), ("must_beat", True),
    ]  # fmt: skip
