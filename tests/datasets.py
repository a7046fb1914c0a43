"""Tables with known results: the laptops, and public data sets with predictions."""

import numpy as np
import polars as pl

from offby.examples import ten_laptops
from tests.requirements import get_public_data_path


def load_laptops(split="test"):
    """The laptops on one side of the split, priced by 961 − 112 × age."""
    laptops = ten_laptops().filter(split=split).drop("split")
    return laptops.with_columns(predicted=961 - 112 * pl.col("age"))


def _add_least_squares_predictions(table, target, features):
    x = np.column_stack([np.ones(len(table)), table[features].cast(pl.Float64).to_numpy()])
    slopes = np.linalg.lstsq(x, table[target].cast(pl.Float64).to_numpy())[0]
    return table.with_columns(predicted=x @ slopes)


def load_ames():
    table = pl.read_csv(get_public_data_path("AmesHousing.tsv"), separator="\t", infer_schema=False)
    return _add_least_squares_predictions(
        table, "SalePrice", ["Gr Liv Area", "Overall Qual", "Year Built"]
    )


def load_bike_hours():
    table = pl.read_csv(get_public_data_path("bike-hours.csv"), infer_schema=False).drop_nulls(
        "cnt"
    )
    return _add_least_squares_predictions(table, "cnt", ["temp", "hum"])
