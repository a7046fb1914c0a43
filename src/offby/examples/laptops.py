"""A ten-row teaching table, and a seeded generator of synthetic laptop sales."""

from datetime import date
from importlib.resources import files

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_integers
from offby.array_types import FloatArray

_BRAND_PREMIUMS = {"Alder": 0.0, "Birch": 40.0, "Cedar": -30.0, "Dogwood": 90.0}
_REMARKS = (
    "works well", "charger included", "light scratches on the lid", "barely used",
    "original box", "keyboard a little worn", "fresh install", "one careful owner",
    "screen is bright", "collection only", "some stickers on the case", "quick sale wanted",
)  # fmt: skip
_CRACK_REMARKS = ("cracked screen", "display is cracked in one corner", "cracked, still usable")
# Cracks are rare and expensive, so that a few rows carry much of a model's squared error.
_CRACK_PROBABILITY = 0.02
_CRACK_DISCOUNT = 240
# Below 1, so that `notes` is an imperfect proxy for `screen`.
_CRACK_REMARK_PROBABILITY = 0.85


def ten_laptops() -> pl.DataFrame:
    """Load the synthetic teaching table.

    Returns
    -------
    polars.DataFrame
        Columns ``laptop``, ``age``, ``memory``, ``battery``, ``price``, ``split`` (six ``"train"``
        rows and four ``"test"`` rows) and ``screen``.

    Examples
    --------
    >>> ten_laptops().filter(screen="cracked")["laptop"].to_list()
    ['J']
    """
    laptops, screens = (
        pl.read_csv(files(__package__).joinpath(file_name).read_bytes())
        for file_name in ("ten-laptops.csv", "screens.csv")
    )
    return laptops.join(screens, on="laptop", maintain_order="left")


def laptop_sales(rows: int = 3000, seed: int = 0) -> pl.DataFrame:
    """Generate synthetic sales, in which a rare cracked screen lowers the price by 240.

    Parameters
    ----------
    rows
        Number of sales.
    seed
        Random seed. It gives the same table under every version of NumPy.

    Returns
    -------
    polars.DataFrame
        One row per sale. ``notes`` is free text that mentions most cracked screens.

    Examples
    --------
    >>> laptop_sales().columns
    ['sale', 'sold', 'brand', 'age', 'memory', 'battery', 'notes', 'screen', 'price']
    """

    def sample_uniform(purpose: str) -> FloatArray:
        # NumPy does not guarantee a Generator's stream across versions; hashes are stable.
        return ((hash_integers(np.arange(rows), seed, purpose) >> 11) + 0.5) / 2**53

    def sample_normal(purpose: str) -> FloatArray:
        # The Box-Muller transform.
        radius: FloatArray = np.sqrt(-2 * np.log(sample_uniform(purpose)))
        return radius * np.cos(2 * np.pi * sample_uniform(purpose + " angle"))

    def sample_values(values: tuple[object, ...], purpose: str) -> pl.Series:
        return pl.Series(values).gather((sample_uniform(purpose) * len(values)).astype(int))

    brand = sample_values(tuple(_BRAND_PREMIUMS), "brand")
    age = sample_values((1, 2, 3, 4, 5, 6), "age")
    memory = sample_values((4, 8, 8, 16, 16, 32), "memory")
    battery = np.minimum(100, np.rint(100 - 6.3 * age.to_numpy() + 3 * sample_normal("battery")))
    is_cracked = pl.Series(sample_uniform("screen") < _CRACK_PROBABILITY)
    mentions_crack = is_cracked & pl.Series(sample_uniform("mentioned") < _CRACK_REMARK_PROBABILITY)
    remark = sample_values(_REMARKS, "remark")
    crack_remark = sample_values(_CRACK_REMARKS, "crack") + "; " + remark
    intact_price = 850 - 90 * age + 7 * memory + brand.replace_strict(_BRAND_PREMIUMS)
    expected_price = (intact_price - _CRACK_DISCOUNT * is_cracked.cast(pl.Int64)).to_numpy()
    price = np.maximum(20, np.rint(expected_price + 26 * sample_normal("price")))
    dates = pl.date_range(date(2025, 1, 1), date(2025, 12, 31), eager=True)
    return pl.DataFrame(
        {
            "sale": [f"S{number:04}" for number in range(1, rows + 1)],
            "sold": sample_values(tuple(dates), "sold"),
            "brand": brand,
            "age": age,
            "memory": memory,
            "battery": battery.astype(int),
            "notes": crack_remark.zip_with(mentions_crack, remark),
            "screen": is_cracked.replace_strict({True: "cracked", False: "intact"}),
            "price": price.astype(int),
        }
    )


def priced_sales(rows: int = 3000, seed: int = 0) -> pl.DataFrame:
    """Generate synthetic sales with the predictions of a linear model that omits ``screen``.

    Parameters
    ----------
    rows, seed
        As in `laptop_sales`.

    Returns
    -------
    polars.DataFrame
        The columns of `laptop_sales`, and ``predicted``.

    Examples
    --------
    >>> priced_sales().columns[-2:]
    ['price', 'predicted']
    """
    brand_premium = pl.col("brand").replace_strict(_BRAND_PREMIUMS)
    return laptop_sales(rows, seed).with_columns(
        predicted=845 - 90 * pl.col("age") + 7 * pl.col("memory") + brand_premium
    )
