"""Paired comparisons of the model with baseline models, on the same rows."""

from functools import partial
from typing import Self

import numpy as np

from offby.aggregation.top_rows import TopRowsAccumulator
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Comparison, LostRow
from offby.execution.row_labels import RowLabeler
from offby.metrics.base import Residuals
from offby.metrics.registry import MAE, RMSE
from offby.metrics.scores import compute_scores
from offby.slices.results import Lead
from offby.statistics.paired import combine_verdicts, compute_change
from offby.statistics.standard_errors import InfluenceSums

LOST_ROW_COUNT = 3


class PairedComparisonAccumulator:
    """The weight of the rows won and lost against one baseline, and the largest losses."""

    def __init__(
        self, baseline_index: int, selection: MetricSelection, id_column: str | None, seed: int
    ) -> None:
        self.baseline_index, self.selection = baseline_index, selection
        self._id_column, self._seed = id_column, seed
        self.won_and_lost_weights = np.zeros(2)
        ranking = partial(_compute_weighted_excess, baseline_index, selection)
        self._lost_rows = TopRowsAccumulator(
            LOST_ROW_COUNT, id_column, seed, ranking, accumulate_remainder=False
        )

    def create_empty(self) -> Self:
        """Return an accumulator with the same configuration and no rows."""
        return type(self)(self.baseline_index, self.selection, self._id_column, self._seed)

    def update(self, batch: Batch) -> None:
        """Add a batch."""
        excess = batch.compute_excess_error(self.baseline_index)
        self.won_and_lost_weights += [
            np.count_nonzero(mask) if batch.weight is None else (batch.weight * mask).sum()
            for mask in (excess < 0, excess > 0)
        ]
        self._lost_rows.update(batch)

    def merge(self, other: Self) -> None:
        """Add the rows of `other`."""
        self.won_and_lost_weights += other.won_and_lost_weights
        self._lost_rows.merge(other._lost_rows)

    def list_lost_rows(self, labeler: RowLabeler) -> tuple[LostRow, ...]:
        """Describe the rows with the largest weighted excess loss."""
        rows, index = self._lost_rows.rows, self.baseline_index
        rows = rows.filter_rows(self._lost_rows.ranking(rows) > 0)
        return tuple(
            LostRow(row.id, row.actual, row.predicted, row.error, float(baseline), float(excess))
            for row, baseline, excess in zip(
                labeler.describe_rows(rows),
                rows.get_baseline_predictions(index),
                rows.compute_excess_error(index),
                strict=True,
            )
        )


@np.errstate(all="ignore")
def _compute_weighted_excess(index: int, selection: MetricSelection, batch: Batch) -> FloatArray:
    """Return the excess loss in the named primary metric, or else the excess absolute error."""
    excess = batch.compute_excess_error(index)
    if selection.named:
        loss, baseline_loss = (
            selection.primary.compute_loss(Residuals(batch.actual, predicted, series=batch.series))
            for predicted in (batch.predicted, batch.get_baseline_predictions(index))
        )
        excess = loss - baseline_loss
    if batch.weight is None:
        return excess
    return np.where(batch.weight > 0, excess * batch.weight, 0.0)


def build_comparison(
    name: str,
    paired: PairedComparisonAccumulator,
    sums: InfluenceSums,
    alpha: float,
    labeler: RowLabeler,
    dropped_count: int = 0,
    worse_segments: tuple[Lead, ...] = (),
) -> Comparison:
    """Test the changes against the baseline model called `name`, at significance level `alpha`."""
    model, selection = 1 + paired.baseline_index, paired.selection
    changes = {metric: compute_change(sums, metric, model, alpha) for metric in selection.compared}
    deciding = tuple(changes[metric] for metric in selection.deciding)
    verdict, primary = combine_verdicts(deciding), deciding[0]
    is_unclear = verdict == primary.verdict == "unclear"
    baseline = sums.summaries[model]
    share_won, share_lost = map(float, paired.won_and_lost_weights / baseline.moments.weight)
    return Comparison(
        against=name,
        verdict=verdict,
        scores=compute_scores(baseline, dropped_count, selection.requested),
        changes=deciding,
        mae_change=changes[MAE].difference,
        interval=changes[MAE].interval,
        rmse_change=changes[RMSE].difference,
        rmse_interval=changes[RMSE].interval,
        share_won=share_won,
        share_lost=share_lost,
        testable=primary.is_testable,
        rows_needed=primary.estimate_required_rows(sums.row_count) if is_unclear else None,
        lost=paired.list_lost_rows(labeler),
        worse_segments=worse_segments,
    )
