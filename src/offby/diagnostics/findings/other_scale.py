"""`other_scale`: the predictions are a transform of the actual values, such as a logarithm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from offby.array_types import FloatArray
from offby.batch import Batch
from offby.results import Finding
from offby.subsampling import make_stride_slice

MAX_SAMPLE_ROWS = 5000
MIN_ROW_COUNT = 3
# The largest ratio of the MAE after a correction to the MAE before it.
MAX_MAE_RATIO = 0.25
# Targets that are modeled in logarithms are skewed, so even good models have a large MAE on them.
MAX_LOGARITHM_MAE_RATIO = 0.6


class _Correction(NamedTuple):
    """A suspected transform, and the predictions after its inverse."""

    transform: str
    corrected: FloatArray
    max_mae_ratio: float = MAX_MAE_RATIO
    factor: float | None = None


@np.errstate(all="ignore")
def detect_other_scale(sample: Batch, actual_name: str) -> Finding | None:
    """Report a transform whose inverse removes most of the error, if an offset does not."""
    rows = make_stride_slice(len(sample), MAX_SAMPLE_ROWS)
    actual, predicted, weights = sample.actual[rows], sample.predicted[rows], sample.weights[rows]
    if len(actual) < MIN_ROW_COUNT:
        return None
    fractions = weights / weights.sum()

    def compute_mean_magnitude(values: FloatArray, *, centered: bool = False) -> float:
        return float(fractions @ np.abs(values - fractions @ values if centered else values))

    error = actual - predicted
    original_mae = compute_mean_magnitude(error)
    # With few rows, any correction may halve the MAE by coincidence.
    small_sample_factor = min(1.0, len(actual) / 20) ** 2
    max_mae = min(
        0.8 * compute_mean_magnitude(error, centered=True),
        0.9 * compute_mean_magnitude(actual, centered=True),
    )
    finding = None
    for transform, corrected, max_mae_ratio, factor in _iter_corrections(actual, predicted):
        mae = compute_mean_magnitude(actual - corrected)
        if mae < min(max_mae, max(small_sample_factor * max_mae_ratio, 0.1) * original_mae):
            max_mae = 0.9 * mae  # a later, less common transform must be clearly better
            values = {"transform": transform, "factor": factor, "corrected_mae": mae}
            finding = Finding("other_scale", "error", (actual_name,), values)
    return finding


def _iter_corrections(actual: FloatArray, predicted: FloatArray) -> Iterator[_Correction]:
    yield _Correction("log", np.exp(predicted), MAX_LOGARITHM_MAE_RATIO)
    yield _Correction("log1p", np.expm1(predicted), MAX_LOGARITHM_MAE_RATIO)
    yield _Correction("log10", 10**predicted, MAX_LOGARITHM_MAE_RATIO)
    yield _Correction("log2", 2**predicted)
    yield _Correction("exp", np.log(predicted))
    yield _Correction("exp10", np.log10(predicted))
    yield _Correction("sqrt", predicted * predicted)
    yield _Correction("negation", -predicted)
    factor = float(np.abs(actual).sum() / np.abs(predicted).sum())
    if not 2 / 3 < factor < 3 / 2:
        yield _Correction("unit", predicted * factor, factor=factor)
    if abs(predicted.mean()) < 0.5 and predicted.std() < 1.5:
        yield _Correction("standardization", actual.mean() + predicted * actual.std())
