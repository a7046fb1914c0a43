"""Properties that hold for every table."""

import json
import re
from dataclasses import astuple
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import offby

NON_FINITE = re.compile(r"\b(nan|inf)\b", re.IGNORECASE)
seeds = st.integers(0, 2**32)


@st.composite
def generate_ill_conditioned_table(draw, max_rows=40):
    """Values far from zero or from 1, errors of another size, and perhaps one huge row."""
    rng, rows = np.random.default_rng(draw(seeds)), draw(st.integers(2, max_rows))
    unit = 10.0 ** draw(st.sampled_from([-140, -30, -8, 0, 8, 30, 120]))
    actual = draw(st.sampled_from([0, 1e6, -1e12])) + rng.normal(size=rows)
    predicted = actual + rng.normal(size=rows) * draw(st.sampled_from([1e-3, 1, 1e6]))
    (actual if draw(st.booleans()) else predicted)[draw(st.integers(0, rows - 1))] += draw(
        st.sampled_from([0, 0, 1e15])
    )
    weight = draw(st.sampled_from([None, 10 ** rng.uniform(-6, 6, rows), rng.random(rows)]))
    return actual * unit, predicted * unit, weight


@st.composite
def generate_table(draw):
    rng, rows = np.random.default_rng(draw(seeds)), draw(st.integers(3, 200))
    actual = rng.normal(10, 3, rows)
    return actual, actual + rng.normal(size=rows), rng.uniform(0.1, 3, rows)


def assert_exact(result, actual, predicted, weight):
    """Compare with arithmetic in fractions."""
    weights = [Fraction(w) for w in (np.ones(len(actual)) if weight is None else weight)]
    ys = [Fraction(y) for y in actual]
    errors = [y - Fraction(p) for y, p in zip(ys, predicted, strict=True)]

    def compute_mean(values):
        return sum(w * value for w, value in zip(weights, values, strict=True)) / sum(weights)

    mae, mse, actual_mean = (
        compute_mean(map(abs, errors)),
        compute_mean(e * e for e in errors),
        compute_mean(ys),
    )
    r2 = 1 - mse / compute_mean((y - actual_mean) ** 2 for y in ys)
    assert result.mae == pytest.approx(float(mae), rel=1e-12, abs=0)
    assert result.mse == pytest.approx(float(mse), rel=1e-12, abs=0)
    assert result.rmse == pytest.approx(float(mse) ** 0.5, rel=1e-12, abs=0)
    assert result.r2 == pytest.approx(float(r2), rel=1e-12, abs=1e-12)
    assert result.bias == pytest.approx(float(compute_mean(errors)), rel=0, abs=1e-12 * float(mae))


def take_rows(table, rows):
    return [None if column is None else column[rows] for column in table]


@given(generate_ill_conditioned_table())
def test_scores_match_fractions(table):
    assert_exact(offby.score(*table[:2], sample_weight=table[2]), *table)


@given(generate_ill_conditioned_table(), seeds)
def test_tally_is_independent_of_batching(table, seed):
    rng, rows = np.random.default_rng(seed), len(table[0])
    batches = np.split(rng.permutation(rows), np.sort(rng.integers(0, rows, 5)))
    running, partials = offby.Tally(), []
    for actual, predicted, weight in (take_rows(table, batch) for batch in batches):
        running.update(actual, predicted, sample_weight=weight)
        partials.append(offby.Tally().update(actual, predicted, sample_weight=weight))
    assert_exact(running.scores(), *table)
    assert_exact((sum(partials[3:]) + sum(partials[:3])).scores(), *table)


@given(generate_ill_conditioned_table(), generate_ill_conditioned_table())
def test_grouped_scores_match_fractions(one, other):
    tables = [(y, p, np.ones(len(y)) if w is None else w) for y, p, w in (one, other)]
    actual, predicted, weight = map(np.concatenate, zip(*tables, strict=True))
    keys = np.repeat([0, 1], [len(one[0]), len(other[0])])
    groups = offby.score_by(actual, predicted, by=keys, sample_weight=weight).drop("by")
    for row, table in zip(groups.iter_rows(named=True), tables, strict=True):
        assert_exact(offby.Scores(dropped=0, **row), *table)


@given(generate_ill_conditioned_table(max_rows=60))
def test_report_matches_fractions(table):
    baseline = np.roll(table[1], 1)
    report = offby.evaluate(*table[:2], sample_weight=table[2], against=baseline)
    assert_exact(report.scores, *table)
    assert_exact(report.comparisons[0].scores, table[0], baseline, table[2])
    if len(baseline) > 3:
        others = np.arange(len(baseline)) != int(report.worst[0].id.removeprefix("index "))
        assert_exact(report.worst[0].scores_without, *take_rows(table, others))
    assert not NON_FINITE.search(str(report))
    assert json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize("rows", [8191, 8192, 8193, 65_536, 65_537, 140_001])
@pytest.mark.parametrize("unit", [1, 2.0**-500])
def test_score_includes_rows_at_block_boundaries(rows, unit):
    actual, weight = np.arange(rows), np.arange(rows) % 3
    error = actual % 7
    result = offby.score(actual * unit, (actual - error) * unit, sample_weight=weight)
    assert result.mae / unit == pytest.approx(int(error @ weight) / int(weight.sum()), rel=1e-13)
    assert result.r2 == pytest.approx(
        metrics.r2_score(actual, actual - error, sample_weight=weight)
    )
    assert result.n == rows


@given(generate_table(), st.booleans())
def test_scores_match_sklearn(table, weighted):
    actual, predicted, weight = table
    options = {"sample_weight": weight if weighted else None}
    result = offby.score(actual, predicted, **options)
    for key, peer in {
        "mae": metrics.mean_absolute_error,
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "r2": metrics.r2_score,
    }.items():
        expected = pytest.approx(peer(actual, predicted, **options), rel=1e-12, abs=1e-12)
        assert getattr(result, key) == expected
        assert getattr(offby, key)(actual, predicted, **options) == expected


@given(generate_table(), seeds)
def test_integer_weights_equal_repeated_rows(table, seed):
    actual, predicted, _ = table
    repeats = np.random.default_rng(seed).integers(0, 4, len(actual))
    repeats[:2] = 1, 2
    weighted = offby.score(actual, predicted, sample_weight=repeats)
    repeated = offby.score(actual.repeat(repeats), predicted.repeat(repeats))
    assert astuple(weighted)[1:8] == pytest.approx(astuple(repeated)[1:8], rel=1e-12, abs=1e-12)


def list_numbers(report):
    baseline = report.comparisons[0]
    return [
        *astuple(report.scores)[2:8], *astuple(report.baseline)[2:8], *astuple(report.misses),
        *np.ravel(list(report.intervals.values())), *baseline.interval, *baseline.rmse_interval,
        baseline.share_won, report.worst[0].share_squared,
    ]  # fmt: skip


@given(generate_table(), st.sampled_from([1e-200, 1e-3, 7, 1e200]), st.booleans())
def test_report_is_invariant_to_weight_scale(table, factor, grouped):
    actual, predicted, weight = table
    options = {
        "against": predicted[::-1],
        "group": np.arange(len(actual)) // 2 if grouped else None,
    }
    one, other = (
        offby.evaluate(actual, predicted, sample_weight=w, **options)
        for w in (weight, weight * factor)
    )
    assert list_numbers(other) == pytest.approx(list_numbers(one), rel=1e-9, abs=1e-12)
    assert [item.text for item in other.findings] == [item.text for item in one.findings]


@given(generate_table())
def test_report_ignores_zero_weight_rows(table):
    def evaluate(actual, predicted, weight):
        return offby.evaluate(actual, predicted, sample_weight=weight, against=predicted + 0.3)

    extra = ([1e200, -5], [-1e200, 9], [0, 0])
    padded = evaluate(*map(np.concatenate, zip(table, extra, strict=True)))
    assert list_numbers(padded) == pytest.approx(
        list_numbers(evaluate(*table)), rel=1e-9, abs=1e-12
    )


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_findings_are_invariant_to_unit(unit):
    rng = np.random.default_rng(0)
    predicted = rng.uniform(1, 10, 500)
    actual = 1.3 * predicted + predicted**2 * rng.normal(size=500) / 25
    one, other = (
        offby.evaluate(actual * u, predicted * u, against=1.3 * predicted * u) for u in (1, unit)
    )
    expected = ["bias", "slope", "error_grows"]
    assert [finding.code for finding in one.findings] == expected
    assert [finding.code for finding in other.findings] == [*expected, "out_of_range"]
    assert np.divide(other.intervals["rmse"], unit) == pytest.approx(one.intervals["rmse"])
    assert one.comparisons[0].verdict == other.comparisons[0].verdict == "worse"


values = st.sampled_from([0, 0.1, 1, -1, 2, 1e-320, 1e-300, 1e17, 1e150, -1e300])


@given(st.lists(st.tuples(values, values, values, st.sampled_from([0, 1, 1e-9])), max_size=8),
       st.sampled_from([1, 12]))  # fmt: skip
def test_report_renders_for_extreme_values(rows, copies):
    table = pl.DataFrame([(1, 1, 1, 1), *rows] * copies, dict.fromkeys("yprw", float), orient="row")
    table = table.with_row_index("t")
    report = offby.evaluate("y", "p", data=table, against="r", sample_weight="w", by="r", time="t")
    assert report.scores.mae == offby.mae(table["y"], table["p"], sample_weight=table["w"])
    for result in (report, offby.check(report, min_r2=0)):
        assert not NON_FINITE.search(str(result))
        assert json.dumps(result.to_dict(), allow_nan=False)
