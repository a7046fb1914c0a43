"""Invariants that hold for every metric in the registry, and for a custom one."""

import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn import metrics as peer

import offby
from offby.metrics.base import Residuals
from offby.metrics.registry import list_metric_names, resolve_metrics
from offby.metrics.summary import summarize_groups, summarize_rows


def compute_cost(y, p):
    return np.where(y > p, 3 * (y - p), p - y)


def average_loss(loss):
    return lambda y, p, sample_weight: np.average(loss(y, p), weights=sample_weight)


REFERENCES = {
    "mae": peer.mean_absolute_error,
    "mse": peer.mean_squared_error,
    "rmse": peer.root_mean_squared_error,
    "r2": peer.r2_score,
    "bias": average_loss(np.subtract),
    "max_error": lambda y, p, sample_weight: peer.max_error(y, p),
    "median_ae": peer.median_absolute_error,
    "mape": peer.mean_absolute_percentage_error,
    "smape": average_loss(lambda y, p: 2 * abs(y - p) / (abs(y) + abs(p))),
    "wape": lambda y, p, sample_weight: (
        np.average(abs(y - p), weights=sample_weight) / np.average(abs(y), weights=sample_weight)
    ),
    "rmsle": peer.root_mean_squared_log_error,
    "explained_variance": peer.explained_variance_score,
    "poisson": peer.mean_poisson_deviance,
    "gamma": peer.mean_gamma_deviance,
    **{
        f"tweedie:{power}": partial(peer.mean_tweedie_deviance, power=power)
        for power in (-1, 0, 1, 1.5, 2, 3)
    },
    "pinball:0.9": partial(peer.mean_pinball_loss, alpha=0.9),
    "huber:1": average_loss(lambda y, p: special.huber(1, y - p)),
    "within:10%": average_loss(lambda y, p: abs(y - p) <= 0.1 * abs(y)),
    "within:2": average_loss(lambda y, p: abs(y - p) <= 2),
    "cost": average_loss(compute_cost),
}
METRICS = resolve_metrics([*list(REFERENCES)[:-1], offby.make_metric("cost", compute_cost)])
parametrize_metric = pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)


def generate_rows(row_count=200):
    rng = np.random.default_rng(row_count)
    predicted = rng.uniform(5, 20, row_count)
    return predicted * rng.gamma(20, 0.052, row_count), predicted, rng.uniform(0.1, 3, row_count)


def compute_value(metric, actual, predicted, weight=None):
    return offby.score(actual, predicted, sample_weight=weight, metrics=metric).metrics[metric.name]


def test_every_registered_metric_has_a_reference():
    # The metrics of backtests need series, and are tested in test_scaled.py.
    assert set(list_metric_names()) - {"mase", "rmsse"} <= REFERENCES.keys()


@parametrize_metric
@pytest.mark.parametrize("row_count", [7, 200, 70_000])
def test_value_matches_reference(metric, row_count):
    y, p, w = generate_rows(row_count)
    for weight in (None, w):
        expected = REFERENCES[metric.name](y, p, sample_weight=weight)
        assert compute_value(metric, y, p, weight) == pytest.approx(expected, rel=1e-11)


@parametrize_metric
def test_integer_weights_equal_repeated_rows(metric):
    y, p, w = generate_rows()
    repeats = w.astype(int)
    y[repeats == 0] = -5  # outside most domains
    expected = compute_value(metric, y.repeat(repeats), p.repeat(repeats))
    for factor in (1, 1e-200, 1e200):
        assert compute_value(metric, y, p, repeats * factor) == pytest.approx(expected, rel=1e-11)


@parametrize_metric
def test_perfect_predictions_have_ideal_value(metric):
    y, _, _ = generate_rows()
    assert compute_value(metric, y, y) == pytest.approx(metric.ideal_value or 0, abs=1e-10)


@parametrize_metric
def test_direction_prefers_smaller_errors(metric):
    y, p, _ = generate_rows()
    is_higher = abs(compute_value(metric, y, (y + p) / 2)) > abs(compute_value(metric, y, p))
    assert is_higher == (metric.direction == "maximize")


@parametrize_metric
def test_loss_increases_with_error(metric):
    loss = metric.compute_loss(Residuals(np.full(3, 10.0), np.array([10.0, 15, 30])))
    assert loss[0] < loss[1] < loss[2]


@parametrize_metric
def test_pickled_tallies_merge_in_any_order(metric):
    y, p, w = generate_rows()
    tallies = [
        offby.Tally(metrics=[metric]).update(y[rows], p[rows], sample_weight=w[rows])
        for rows in (slice(150, None), slice(0), slice(1), slice(1, 150))
    ]
    value = sum(pickle.loads(pickle.dumps(tallies))).scores().metrics[metric.name]
    assert value == pytest.approx(REFERENCES[metric.name](y, p, sample_weight=w), rel=1e-11)


@pytest.mark.parametrize("weight", [None, "w"])
def test_groups_match_reference_across_batches(weight, tmp_path):
    table = pl.DataFrame(dict(zip("ypw", generate_rows(140_000), strict=True)))
    table = table.with_columns(key=3 - pl.int_range(pl.len()) // 45_000)
    table.write_parquet(path := tmp_path / "rows.parquet", row_group_size=20_000)
    groups = offby.score_by("y", "p", data=path, by="key", metrics=METRICS, sample_weight=weight)
    assert groups["key"].to_list() == [0, 1, 2, 3]
    for group in groups.iter_rows(named=True):
        y, p, w, _ = table.filter(key=group["key"]).to_numpy().T
        expected = {
            name: reference(y, p, sample_weight=w if weight else None)
            for name, reference in REFERENCES.items()
        }
        assert {name: group[name] for name in expected} == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "metric", [metric for metric in METRICS if not metric.is_order_statistic], ids=repr
)
def test_influence_matches_finite_difference(metric):
    y, p, w = generate_rows()
    summary = summarize_rows([metric], y, p, w)
    influence = summary.compute_influence(metric, Residuals(y, p, summary.moments), 1.0)
    step = 1e-4 * (np.arange(len(y)) == 3)
    upper, lower = (REFERENCES[metric.name](y, p, sample_weight=w + s) for s in (step, -step))
    assert influence[3] == pytest.approx((upper - lower) / 2e-4 * w.sum(), rel=1e-5)

    codes = np.zeros(len(y), int)
    by_row = summarize_groups([metric], codes, 2, y, p, w).select_groups(codes)
    grouped = by_row.compute_influence(metric, Residuals(y, p, by_row.moments), 1.0)
    assert grouped == pytest.approx(influence, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "actual", "predicted"),
    [
        ("mape", 0, 1), ("rmsle", -1, 1), ("rmsle", 1, -2), ("poisson", 0, 0), ("poisson", -1, 1),
        ("gamma", 0, 1), ("tweedie:1.5", 1, 0), ("tweedie:3", 0, 1), ("tweedie:-1", 1, -1),
    ],
)  # fmt: skip
def test_row_outside_domain_is_named(name, actual, predicted, tmp_path):
    y, p = [1, None, actual], [1, 1, predicted]
    with pytest.raises(offby.InputError, match=f"index 2: {name} is undefined"):
        offby.score(y, p, metrics=name, missing="drop")
    pl.DataFrame({"actual": y, "predicted": p}).write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(offby.InputError, match=f"line 4: {name} is undefined"):
        offby.score(data=path, metrics=name, missing="drop")


@pytest.mark.parametrize(
    ("name", "actual", "predicted", "expected"),
    [
        ("smape", [0, 1], [0, 3], 1 / 2),
        ("poisson", [0, 2], [3, 2], 3),
        ("within:0.1", [1, 1], [1.1, 1.1001], 1 / 2),
        ("within:10%", [0.3, 0], [0.33, 0], 1),
        ("rmsle", [1e-12], [3e-12], 2e-12),
        ("explained_variance", [1, 2, 3], np.array([1, 2, 4]) + 1e9, 2 / 3),
        ("wape", [0, 0], [1, 1], np.nan),
    ],
)
def test_edge_case_matches_exact_value(name, actual, predicted, expected):
    value = offby.score(actual, predicted, metrics=name).metrics[name]
    assert value == pytest.approx(expected, rel=1e-11, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "spec", ["mad", "mae:1", "pinball", "pinball:90", "tweedie:0.5", "huber:0", "within:x", abs, 3]
)
def test_invalid_metric_raises(spec):
    with pytest.raises(offby.InputError, match="metric"):
        offby.score([1], [1], metrics=[spec])


def test_custom_loss_must_return_finite_value_for_each_row():
    with pytest.raises(offby.InputError, match="one number for each row"):
        offby.score([1, 2], [1, 3], metrics=offby.make_metric("mean", peer.mean_absolute_error))
    with pytest.raises(offby.InputError, match="index 1: ratio is undefined"):
        offby.score([1, 2], [1, 0], metrics=offby.make_metric("ratio", np.divide))


@pytest.mark.parametrize("name", ["mae", "MAPE", "pinball:0.5", "n", " "])
def test_custom_metric_rejects_reserved_name(name):
    with pytest.raises(offby.InputError, match="name"):
        offby.make_metric(name, compute_cost)
