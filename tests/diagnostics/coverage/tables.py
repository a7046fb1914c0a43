"""A table with known quantiles."""

import numpy as np
import polars as pl
from scipy import stats

import offby

Z_90 = stats.norm.ppf(0.9)
INTERVAL = {0.8: ("low", "high")}


def make_table(row_count=2000, seed=0, noise_scale=1.0):
    """Correct quantiles at 0.1, 0.5 and 0.9, if `noise_scale` is 1."""
    rng = np.random.default_rng(seed)
    mean, shop = rng.uniform(10, 50, row_count), rng.integers(0, 5, row_count)
    scale = noise_scale(mean, shop) if callable(noise_scale) else noise_scale
    return pl.DataFrame({
        "y": mean + scale * rng.normal(size=row_count),
        "low": mean - Z_90, "median": mean, "high": mean + Z_90,
        "shop": [f"s{code}" for code in shop], "w": rng.integers(0, 4, row_count),
    })  # fmt: skip


def evaluate_interval(table, **options):
    return offby.evaluate("y", data=table.drop("median"), prediction_intervals=INTERVAL, **options)
