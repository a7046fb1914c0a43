"""Every number in the lesson, computed through the public API."""

import base64
import itertools
import math
import warnings
from typing import Any

import numpy as np
import polars as pl

import offby
from offby.aggregation.hashing import hash_integers
from offby.examples import laptop_sales, ten_laptops

_IS_TEST = pl.col("split") == "test"
_FEATURE_SETS = (["age"], ["age", "memory"], ["age", "memory", "battery"])
_SALES_ROW_COUNT = 1200
# Above every actual price, so that its R² is far below 0.
_CONSTANT_PREDICTION = 900


def build_template_context() -> dict[str, Any]:
    """Return the variables of the templates. `script_data` is also passed to the JavaScript."""
    laptops = ten_laptops()
    fits = [_fit_price(laptops, features) for features in _FEATURE_SETS]
    exact_line = {"intercept": fits[0].intercept, "slope": fits[0].coefficients["age"]}
    rounded_line = {term: round(value or 0) for term, value in exact_line.items()}
    predictions = laptops.with_columns(
        predicted=rounded_line["intercept"] + rounded_line["slope"] * pl.col("age")
    )
    train, test = predictions.filter(~_IS_TEST), predictions.filter(_IS_TEST)
    report = offby.evaluate("price", "predicted", data=test, id="laptop", leads=False)
    cross_validated = offby.fit("price", ["age"], data=laptops, folds="loo", leads=False)
    rows = predictions.select(
        "age", "memory", "battery", "price", "predicted",
        id="laptop", isTest=_IS_TEST, error=pl.col("price") - pl.col("predicted"),
    ).to_dicts()  # fmt: skip
    return {
        "laptop_by_id": {row["id"]: row for row in rows},
        "train_scores": offby.score(train["price"], train["predicted"]),
        "test_scores": report.scores,
        "exact_scores": fits[0].report.scores,
        "cross_validated_scores": cross_validated.report.scores,
        "worst": report.worst[0],
        "normal_ratio": math.sqrt(math.pi / 2),  # RMSE / MAE of normal errors
        "feature_sets": [
            {"features": features, **_compute_subset_maes(fit, test, report.worst[0].id)}
            for features, fit in zip(_FEATURE_SETS, fits, strict=True)
        ],
        "practice_file_url": _build_practice_file_url(predictions),
        "script_data": {
            "laptops": rows,
            "centroid": train.select("age", "price").mean().row(0, named=True),
            "exactLine": exact_line,
            "roundedLine": rounded_line,
            "constantPrediction": _CONSTANT_PREDICTION,
            "screenResults": {
                "ten": _compare_with_screen_feature(laptops, ["age"]),
                "sales": _compare_with_screen_feature(
                    _generate_sales(), ["age", "memory", "brand"]
                ),
            },
            "splits": _list_test_sets(laptops["laptop"].to_list(), test["laptop"].to_list()),
        },
    }


def _fit_price(table: pl.DataFrame, features: list[str]) -> offby.Fit:
    return offby.fit("price", features, data=table, split="split", leads=False)


def _compute_subset_maes(fit: offby.Fit, test: pl.DataFrame, worst_id: str) -> dict[str, float]:
    """Return the MAE on the training rows, the test row `worst_id`, and the other test rows."""

    def compute_mae(rows: pl.DataFrame) -> float:
        return offby.score(rows["price"], fit.model.predict(rows)).mae

    return {
        "train_mae": fit.train.mae,
        "others_mae": compute_mae(test.filter(pl.col("laptop") != worst_id)),
        "worst_mae": compute_mae(test.filter(laptop=worst_id)),
    }


def _generate_sales() -> pl.DataFrame:
    # The rows are independent, so every fourth row is a random 25% sample.
    is_test = pl.int_range(pl.len()) % 4 == 0
    return laptop_sales(_SALES_ROW_COUNT).with_columns(
        split=is_test.replace_strict({True: "test", False: "train"})
    )


def _compare_with_screen_feature(table: pl.DataFrame, features: list[str]) -> dict[str, Any]:
    """Fit `features` without and with "screen", and return the test errors of both fits."""
    test, is_cracked = table.filter(_IS_TEST), pl.col("screen") == "cracked"

    def summarize_fit(fit: offby.Fit) -> dict[str, Any]:
        intact_price, cracked_price = (
            fit.model.predict(test.head(1).with_columns(screen=pl.lit(screen)))[0]
            for screen in ("intact", "cracked")
        )
        return {
            "scores": fit.report.scores.to_dict(),
            "errors": np.round(test["price"].to_numpy() - fit.model.predict(test), 1).tolist(),
            "cost": float(intact_price - cracked_price),
        }

    # The ten laptops have no cracked training row, which is what the figure demonstrates.
    with warnings.catch_warnings(action="ignore", category=offby.InputWarning):
        before = summarize_fit(_fit_price(table, features))
        after = summarize_fit(_fit_price(table, [*features, "screen"]))
    return {
        "rowCount": len(table),
        "crackedTrainingCount": len(table.filter(~_IS_TEST, is_cracked)),
        "crackedIndices": test.select(is_cracked.arg_true()).to_series().to_list(),
        "before": before,
        "after": after,
    }


def _list_test_sets(ids: list[str], test_ids: list[str]) -> list[str]:
    """Return each subset of `ids` as large as `test_ids`: that one first, the rest shuffled."""
    subsets = ["".join(subset) for subset in itertools.combinations(ids, len(test_ids))]
    order = np.argsort(hash_integers(np.arange(len(subsets)), 0, "splits"))
    return sorted((subsets[index] for index in order), key=lambda item: item != "".join(test_ids))


def _build_practice_file_url(predictions: pl.DataFrame) -> str:
    """Return a data URL of the CSV file for the last chapter. Only test rows have predictions."""
    text = predictions.with_columns(pl.when(_IS_TEST).then("predicted")).write_csv()
    return f"data:text/csv;base64,{base64.b64encode(text.encode()).decode()}"
