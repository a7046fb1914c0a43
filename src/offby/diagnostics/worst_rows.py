"""The rows with the largest errors, and their shares of the total error."""

from collections.abc import Sequence

import numpy as np

from offby.aggregation.top_rows import TopRowsAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.diagnostics.results import WorstRow
from offby.execution.row_labels import RowLabeler, format_cells
from offby.metrics.moments import Moments
from offby.metrics.scores import compute_scores

LISTED_ROW_COUNT = 10


def compute_error_shares(rows: Batch, moments: Moments) -> tuple[FloatArray, FloatArray]:
    """Return the shares of the absolute and of the squared error, for rows that have any."""
    contributes = (rows.weights > 0) & (rows.error != 0)
    weight, error = rows.weights[contributes] / moments.weight, rows.absolute_error[contributes]
    return weight * error / moments.mae, (np.sqrt(weight) * error / moments.rmse) ** 2


def list_worst_rows(
    top_rows: TopRowsAccumulator, moments: Moments, labeler: RowLabeler, columns: Sequence[str]
) -> tuple[WorstRow, ...]:
    """Describe up to `LISTED_ROW_COUNT` top rows, with their cells in `columns`."""
    absolute_shares, squared_shares = compute_error_shares(top_rows.rows, moments)
    rows = top_rows.rows.take_rows(slice(min(LISTED_ROW_COUNT, len(squared_shares))))
    cells = format_cells(rows, columns)
    return tuple(
        WorstRow(
            id=row.id,
            actual=row.actual,
            predicted=row.predicted,
            error=row.error,
            weight=float(rows.weights[index]),
            share_absolute=float(absolute_shares[index]),
            share_squared=float(squared_shares[index]),
            scores_without=compute_scores(
                top_rows.compute_moments_excluding(slice(index, index + 1))
            ),
            columns=cells[index],
        )
        for index, row in enumerate(labeler.describe_rows(rows))
    )
