"""The points and the histogram from which charts are drawn."""

import numpy as np

from offby.aggregation.hashing import hash_integers
from offby.array_types import FloatArray
from offby.batch import ACTUAL, PREDICTED, ROW_INDEX, ROW_LOCATOR, Batch, concatenate_batches
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.results import PlotData

MAX_POINT_COUNT = 3000
WORST_POINT_COUNT = 50
MIN_BIN_COUNT, MAX_BIN_COUNT = 9, 61


def build_plot_data(first_pass: FirstPassStatistics, listed_row_count: int) -> PlotData:
    """Select the worst rows and a uniform sample of the others, and bin the sample's errors."""
    top_rows, rows = first_pass.listed_rows, first_pass.weighted_sample
    points = _select_points(top_rows.rows, first_pass.sample, first_pass.roles.id, first_pass.seed)
    edges = _compute_bin_edges(rows.error)
    weight = None if rows.weight is None else rows.weight / rows.weight.mean()
    return PlotData(
        ids=tuple(first_pass.labeler.format_ids(points)),
        actual=points.actual,
        predicted=points.predicted,
        bin_edges=edges,
        bin_counts=np.histogram(rows.error, edges, weights=weight)[0].astype(np.float64),
        histogram_row_count=len(rows),
        out_of_range_count=int(((rows.error < edges[0]) | (rows.error > edges[-1])).sum()),
        remainder=top_rows.compute_moments_excluding(slice(listed_row_count)),
    )


def _select_points(top_rows: Batch, sample: Batch, id_column: str | None, seed: int) -> Batch:
    columns = [ACTUAL, PREDICTED, ROW_INDEX, ROW_LOCATOR, *filter(None, [id_column])]
    worst = Batch(top_rows.frame[columns].head(WORST_POINT_COUNT))
    indices = np.flatnonzero(~sample.find_shared_rows(worst))
    if len(indices) > (capacity := MAX_POINT_COUNT - len(worst)):
        row_hashes = hash_integers(sample.row_index[indices], seed, "points")
        indices = np.sort(indices[np.argpartition(row_hashes, capacity)[:capacity]])
    return concatenate_batches([worst, Batch(sample.frame[columns][indices])])


def _compute_bin_edges(error: FloatArray) -> FloatArray:
    """Return equal-width bins that exclude outliers, which would flatten the histogram."""
    low, high = np.quantile(error, [0.01, 0.99]) if len(error) > 200 else (error.min(), error.max())
    low, high = max(error.min(), 2 * low - high), min(error.max(), 2 * high - low)
    if not high - low > 1e-9 * abs(high):
        margin = abs(high) / 2 or 1.0
        low, high = low - margin, high + margin
    bin_count = int(np.clip(2 * np.sqrt(len(error)), MIN_BIN_COUNT, MAX_BIN_COUNT))
    return np.linspace(low, high, bin_count + 1)
