"""Leave-one-out predictions from leverages: omitting a row divides its error by 1 − leverage."""

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import Batch
from offby.errors import InputError, format_option
from offby.execution.sources import TransformedSource
from offby.models.linear.least_squares import solve_least_squares
from offby.models.linear.training import LinearFit, train_linear_models
from offby.models.options import MAX_FOLDS
from offby.models.results import SplitDescription
from offby.models.row_sample import collect_all_rows
from offby.models.splits import CrossValidationSplit
from offby.models.training_data import TrainingData

# The formula is unstable for a row that nearly determines a coefficient, so that row is refitted.
_MAX_LEVERAGE = 0.99


class LeaveOneOutPredictor:
    """Predicts each row as a model trained on all other rows would.

    `bases` and `is_observed` cover the refitted high-leverage rows, and then the final model.
    """

    def __init__(self, data: TrainingData, fit: LinearFit) -> None:
        self._model, self._columns = fit.model, fit.bases[-1].columns
        factor = solve_least_squares(fit.factor, self._columns)[1]
        self._inverse_factor = np.linalg.inv(factor).astype(np.float64)
        self._refitted_rows = self._find_high_leverage_rows(data)
        self._refitted_model = fit.model
        self.bases, self.is_observed = fit.bases, fit.model.is_observed
        if len(self._refitted_rows):
            split = CrossValidationSplit(
                "k_fold",
                len(self._refitted_rows) + 1,
                self._assign_partitions,
                SplitDescription("leave_one_out"),
            )
            refit = train_linear_models(data, split, "squared")
            self._refitted_model = refit.model
            # Model −2 omits all ordinary rows at once, and predicts none of them.
            self.bases = [*refit.bases[:-2], *fit.bases]
            self.is_observed = np.delete(refit.model.is_observed, -2, axis=0)

    def predict(self, batch: Batch, model_indices: IntegerArray) -> FloatArray:
        """Return the leave-one-out predictions."""
        fitted = self._model.predict(batch)
        leverage = np.minimum(self._compute_leverage(batch), _MAX_LEVERAGE)
        predicted: FloatArray = fitted - (batch.actual - fitted) * leverage / (1 - leverage)
        if not len(self._refitted_rows):
            return predicted
        partitions = self._assign_partitions(batch)
        refitted = self._refitted_model.predict(batch, partitions)
        return np.where(partitions < len(self._refitted_rows), refitted, predicted)

    def get_observed_parameters(
        self, batch: Batch, model_indices: IntegerArray
    ) -> tuple[BooleanArray, IntegerArray]:
        """Return the parameters that each model observed, and each row's index into them."""
        return self.is_observed, self._assign_partitions(batch)

    def _find_high_leverage_rows(self, data: TrainingData) -> IntegerArray:
        source = TransformedSource(
            data.source,
            lambda batch: batch.filter_rows(self._compute_leverage(batch) > _MAX_LEVERAGE),
        )
        rows = collect_all_rows(source, data.columns)
        if len(rows) > MAX_FOLDS:
            raise InputError(
                f"More than {MAX_FOLDS:,} rows each determine a coefficient, and "
                f"{format_option('folds', 'loo')} needs a fit for each. "
                f"Pass {format_option('folds', 10)}."
            )
        return np.sort(rows.row_index) if len(rows) else np.empty(0, dtype=np.intp)

    def _assign_partitions(self, batch: Batch) -> IntegerArray:
        """Give each high-leverage row its own partition, and all other rows the last one."""
        rows = self._refitted_rows
        positions = rows.searchsorted(batch.row_index)
        return np.where(np.append(rows, -1)[positions] == batch.row_index, positions, len(rows))

    def _compute_leverage(self, batch: Batch) -> FloatArray:
        design = self._model.design
        encoded, leverage = design.encode_batch(batch), np.empty(len(batch))
        for rows in design.iter_blocks(np.arange(len(batch))):
            matrix = design.build_matrix(encoded, rows)[:, self._columns]
            leverage[rows] = np.square(matrix @ self._inverse_factor).sum(axis=1)
        return np.asarray(leverage * batch.weights)
