"""Train and apply a scikit-learn-style regressor."""

import copy
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from inspect import signature
from typing import Any, Self

import numpy as np
import polars as pl

from offby.array_types import FloatArray
from offby.batch import Batch
from offby.errors import InputError
from offby.io.arrays import convert_to_column
from offby.io.parsing.views import ParsedFrame
from offby.models.encoding.design import Design
from offby.models.encoding.features import Feature
from offby.models.options import TrainingOptions, is_pipeline
from offby.models.results import ModelDescription
from offby.models.training_data import TrainingData


@dataclass(frozen=True, eq=False)
class MatrixEncoder:
    """Encodes rows as a numeric matrix, using statistics of one model's training rows.

    A missing number becomes the training mean, and an unseen level the training level frequencies.
    """

    design: Design
    columns: list[int]
    means: FloatArray

    @classmethod
    def from_rows(cls, design: Design, rows: Batch) -> Self:
        """Keep the slope columns and the indicator columns that occur in `rows`."""
        matrix = _build_nullable_matrix(design, list(range(1, design.column_count)), rows.frame)
        known_weights = np.maximum(rows.weights @ ~np.isnan(matrix), 1e-300)
        means = rows.weights @ np.nan_to_num(matrix) / known_weights
        slopes = [start for term, start, _ in design.spans if not term.feature.is_categorical]
        is_used = np.isin(design.column_parameters, slopes) | (means > 0)
        return cls(design, np.flatnonzero(is_used)[1:].tolist(), means)

    def encode_rows(self, frame: pl.DataFrame) -> FloatArray:
        """Return the imputed matrix, without a constant column."""
        matrix = _build_nullable_matrix(self.design, self.columns, frame)
        return np.where(np.isnan(matrix), self.means, matrix)[:, self.columns]


def _build_nullable_matrix(design: Design, columns: list[int], frame: pl.DataFrame) -> FloatArray:
    """Return the uncentered matrix, with NaN for missing numbers and levels outside `columns`."""
    encoded = design.encode_columns(frame)
    matrix = design.build_matrix(encoded, np.arange(frame.height))
    matrix += design.centers[design.column_parameters]
    for index, (term, values) in enumerate(zip(design.terms, encoded, strict=True)):
        term_columns = np.flatnonzero(design.column_terms == index)
        if term.feature.is_categorical:
            is_unseen = ~matrix[:, np.intersect1d(term_columns, columns)].any(axis=1)
            matrix[np.ix_(is_unseen, term_columns)] = np.nan
        else:
            matrix[np.isnan(values), term_columns[0]] = np.nan
    return matrix


@dataclass(frozen=True)
class FrameEncoder:
    """Gives a pipeline named, typed columns: in pandas if that is installed, else in Polars."""

    features: tuple[Feature, ...]

    def encode_rows(self, frame: pl.DataFrame) -> Any:
        """Return a data frame with a column for each feature."""
        parsed = ParsedFrame(frame)
        columns = {
            feature.name: parsed.parse_column(feature.parser)
            if feature.kind == "date"
            else feature.extract_values(parsed)
            for feature in self.features
        }
        if not find_spec("pandas"):
            return pl.DataFrame(columns)
        import pandas as pd

        return pd.DataFrame({name: values.to_numpy() for name, values in columns.items()})


@dataclass(frozen=True, eq=False)
class EstimatorModel:
    """A fitted clone of the user's estimator, with its encoder."""

    estimator: Any
    target: str
    features: tuple[Feature, ...]
    design: Design
    encoder: MatrixEncoder | FrameEncoder
    log_target: bool
    smearing_factor: float = 1.0  # corrects the bias of exp() under `log_target` (Duan 1983)

    @np.errstate(over="ignore")
    def predict(self, batch: Batch) -> FloatArray:
        """Predict in the target's units."""
        output = self.estimator.predict(self.encoder.encode_rows(batch.frame))
        predicted = convert_to_column(output, "The estimator's prediction").astype(np.float64)
        if len(predicted) != len(batch):
            raise InputError(
                f"estimator.predict returned {len(predicted):,} values for {len(batch):,} rows."
            )
        return np.exp(predicted) * self.smearing_factor if self.log_target else predicted

    def describe_model(self) -> ModelDescription:
        """Describe the model by its class name."""
        name = type(self.estimator).__name__
        return ModelDescription(self.target, self.log_target, estimator_name=name)


def train_estimator(data: TrainingData, rows: Batch, options: TrainingOptions) -> EstimatorModel:
    """Fit a clone of `options.estimator` on `rows`."""
    encoder = (
        FrameEncoder(data.features)
        if options.has_pipeline
        else MatrixEncoder.from_rows(data.design, rows)
    )
    x, y = encoder.encode_rows(rows.frame), data.target.transform_target(rows)
    try:
        estimator = _fit_clone(options.estimator, x, y, rows.weight)
    except (ValueError, TypeError) as error:
        raise InputError(f"estimator.fit failed: {error}") from error
    model = EstimatorModel(
        estimator, data.target.name, data.features, data.design, encoder, options.log_target
    )
    if not options.log_target:
        return model
    ratios = rows.actual / model.predict(rows)
    return replace(model, smearing_factor=float(np.average(ratios, weights=rows.weights)))


def _fit_clone(estimator: Any, x: Any, y: FloatArray, weight: FloatArray | None) -> Any:
    """Fit a copy of `estimator`. A scikit-learn clone also discards any fitted state."""
    clone = getattr(estimator, "__sklearn_clone__", lambda: copy.deepcopy(estimator))()
    if weight is None:
        clone.fit(x, y)
        return clone
    sklearn = sys.modules.get("sklearn")
    if sklearn and sklearn.get_config().get("enable_metadata_routing"):
        # Explicit requests decide which steps get the weights. Without them, the regressor does.
        with suppress(ValueError):  # UnsetMetadataPassedError, which a search wraps
            clone.fit(x, y, sample_weight=weight)
            return clone
        with sklearn.config_context(enable_metadata_routing=False):
            return _fit_clone(estimator, x, y, weight)
    clone.fit(x, y, **{_find_weight_keyword(clone): weight})
    return clone


def _find_weight_keyword(estimator: Any) -> str:
    """Return the keyword of `estimator.fit` that passes weights to the innermost regressor."""
    if is_pipeline(estimator):
        name, regressor = estimator.steps[-1]
        return f"{name}__{_find_weight_keyword(regressor)}"
    # A wrapper, such as a search or a target transformer, forwards its keywords.
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    if hasattr(wrapped, "fit") and "sample_weight" not in signature(estimator.fit).parameters:
        return _find_weight_keyword(wrapped)
    return "sample_weight"
