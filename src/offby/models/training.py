"""Train the models of a split, whatever their kind, and predict the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import PREDICTED, ROW_LOCATOR, Batch
from offby.errors import RowError
from offby.execution.sources import BatchSource
from offby.models.estimators import EstimatorModel, train_estimator
from offby.models.linear.leave_one_out import LeaveOneOutPredictor
from offby.models.linear.model import LinearModel
from offby.models.linear.training import LinearFit, train_linear_models
from offby.models.options import TrainingOptions
from offby.models.row_sample import collect_all_rows
from offby.models.splits import CrossValidationSplit
from offby.models.training_data import TrainingData

FittedModel = LinearModel | EstimatorModel


@dataclass(frozen=True, eq=False)
class CrossValidatedModel:
    """The final model, and a predictor that uses for each row a model not trained on it.

    `linear_fit` exists for an estimator too, because its bases show constant and collinear
    features. Both functions take test rows and their model indices. `get_observed_parameters`
    returns the parameters that each model observed, and each row's index into them.
    """

    split: CrossValidationSplit
    final_model: FittedModel
    linear_fit: LinearFit
    predict_out_of_fold: Callable[[Batch, IntegerArray], FloatArray]
    get_observed_parameters: Callable[[Batch, IntegerArray], tuple[BooleanArray, IntegerArray]]

    def predict_test_rows(self, batch: Batch) -> Batch:
        """Return the test rows of a batch, with a `PREDICTED` column."""
        return self.add_predictions(*self.split.select_test_rows(batch))

    def add_predictions(self, rows: Batch, model_indices: IntegerArray) -> Batch:
        """Return test rows with a `PREDICTED` column."""
        if not len(rows):
            return rows
        predicted = require_finite(self.predict_out_of_fold(rows, model_indices), rows.frame)
        return rows.add_column(PREDICTED, predicted)


def require_finite(predicted: FloatArray, frame: pl.DataFrame) -> FloatArray:
    """Return `predicted`, or raise RowError at its first value that is not finite."""
    if not (is_finite := np.isfinite(predicted)).all():
        raise RowError(
            frame[ROW_LOCATOR][int(is_finite.argmin())],
            "the prediction for this row is not a finite number.\n"
            "Check its features for an extreme or missing value.",
        )
    return predicted


def train_models(
    source: BatchSource, data: TrainingData, split: CrossValidationSplit, options: TrainingOptions
) -> CrossValidatedModel:
    """Train every model of a split. `source` holds both training and test rows."""
    fit = train_linear_models(data, split, options.loss)
    model = fit.model
    if split.kind == "leverage":
        predictor = LeaveOneOutPredictor(data, fit)
        fit = replace(fit, bases=predictor.bases)
        return CrossValidatedModel(
            split, model, fit, predictor.predict, predictor.get_observed_parameters
        )
    linear = CrossValidatedModel(
        split,
        model.select_final(),
        fit,
        model.predict,
        lambda _, model_indices: (model.is_observed, model_indices),
    )
    if options.estimator is None:
        return linear

    # All test rows are predicted now, so that only one fold's estimator is in memory at a time.
    final_model = train_estimator(data, data.sample, options)
    test_rows, model_indices = split.select_test_rows(collect_all_rows(source, data.columns))
    predicted = np.empty(len(test_rows))
    for index in np.unique(model_indices).tolist():
        fold_model = final_model
        if split.kind != "holdout":
            rows = data.sample.filter_rows(split.mask_training_rows(data.sample, index))
            fold_model = train_estimator(data, rows, options)
        is_in_fold = model_indices == index
        predicted[is_in_fold] = fold_model.predict(test_rows.filter_rows(is_in_fold))
    return replace(
        linear,
        final_model=final_model,
        predict_out_of_fold=lambda rows, _: predicted[
            test_rows.row_index.searchsorted(rows.row_index)
        ],
    )
