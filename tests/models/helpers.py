"""A table with every kind of feature, and accessors that the model tests share."""

import datetime as dt

import numpy as np
import polars as pl

import offby

FEATURES = ["x", "z", "kind", "flag", "day"]


def make_table(row_count=120, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=row_count), rng.normal(size=row_count)
    kind, day = rng.integers(0, 4, (2, row_count))
    flag = rng.random(row_count) < 0.5
    y = 30 + 2 * x - z + kind + 3 * flag + 0.5 * day + rng.normal(size=row_count)
    return pl.DataFrame({
        "x": x, "z": pl.Series(1e6 + z).scatter(np.arange(0, row_count, 7), None),
        "kind": [f"k{code}" for code in kind], "flag": flag,
        "day": [dt.date(2024, 1, 1 + int(offset)) for offset in day],
        "w": rng.integers(1, 4, row_count), "y": y,
        "side": np.where(rng.random(row_count) < 0.7, "train", "test"),
    })  # fmt: skip


def build_reference_matrix(table):
    """The documented design matrix of `FEATURES`, built independently with Polars."""
    return table.select(
        "x", (pl.col("z") - 1e6).fill_null(0), pl.col("z").is_null().alias("z is missing"), "flag",
        pl.col("day").dt.day(),
        *((pl.col("kind") == level).alias(level) for level in ("k1", "k2", "k3")),
    ).cast(pl.Float64).to_numpy()  # fmt: skip


def run_fit(data, features=FEATURES, target="y", **options):
    return offby.fit(target, features, data=data, leads=False, **options)


def get_test_predictions(fit):
    """Each test row's prediction by row index."""
    plot_data = fit.report.evaluation.plot_data
    indices = (int(row_id.removeprefix("index ")) for row_id in plot_data.ids)
    return dict(zip(indices, plot_data.predicted, strict=True))


def get_default_scores(scores):
    return scores.mae, scores.mse, scores.rmse, scores.r2
