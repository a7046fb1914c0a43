"""A linear model's parameters and predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from offby.array_types import BooleanArray, FloatArray, IntegerArray
from offby.batch import Batch
from offby.io.parsing.views import CALENDAR_COMPONENTS, ColumnView
from offby.models.encoding.design import MISSING_LEVEL, Design, EncodedColumns
from offby.models.encoding.features import Feature
from offby.models.results import Coefficient, ModelDescription
from offby.models.splits import FINAL_MODEL


@dataclass(frozen=True, eq=False)
class LinearModel:
    """One or more models of one design. `parameters` has a row for each, the final model last."""

    target: str
    design: Design
    parameters: FloatArray
    is_observed: BooleanArray  # for each model and parameter, whether a training row informed it
    log_target: bool

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features, in term order."""
        return tuple(term.feature for term in self.design.terms)

    def predict(self, batch: Batch, model_indices: IntegerArray | int = FINAL_MODEL) -> FloatArray:
        """Predict in the target's units, with one model or with a model for each row."""
        return self.predict_encoded(self.design.encode_batch(batch), len(batch), model_indices)

    @np.errstate(over="ignore")
    def predict_encoded(
        self,
        encoded: EncodedColumns,
        row_count: int,
        model_indices: IntegerArray | int = FINAL_MODEL,
    ) -> FloatArray:
        """Predict from columns that are already encoded."""
        by_parameter = self.parameters.T
        total = np.zeros(row_count)
        for (term, start, _), values in zip(self.design.spans, encoded, strict=True):
            if term.feature.is_categorical:
                total += by_parameter[start + values, model_indices]
                continue
            effect = by_parameter[start].take(model_indices, mode="wrap") * values
            if (is_missing := np.isnan(values)).any():
                effect = np.where(is_missing, by_parameter[start + 1][model_indices], effect)
            total += effect
        total += by_parameter[0][model_indices]
        return np.exp(total) if self.log_target else total

    def select_final(self) -> Self:
        """Return the final model alone."""
        return replace(self, parameters=self.parameters[-1:], is_observed=self.is_observed[-1:])

    def describe_model(self) -> ModelDescription:
        """Describe the final model, in uncentered features and relative to reference levels."""
        parameters = self.parameters[FINAL_MODEL]
        intercept = float(parameters[0] - parameters @ self.design.centers)
        return ModelDescription(
            self.target,
            self.log_target,
            intercept if self.design.has_intercept else None,
            tuple(self._iter_coefficients()),
        )

    def _iter_coefficients(self) -> Iterator[Coefficient]:
        parameters = self.parameters[FINAL_MODEL].tolist()
        is_observed = self.is_observed[FINAL_MODEL]
        for term, start, _ in self.design.spans:
            feature = term.feature
            if feature.is_categorical:
                for index, level in enumerate(term.levels, start):
                    is_reference = level == term.levels[-1] and not parameters[index]
                    if is_observed[index] and not is_reference:
                        name = _format_level_name(feature, level)
                        yield Coefficient(name, parameters[index], "indicator")
                continue
            slope = parameters[start]
            if feature.kind in ("number", "date"):
                yield Coefficient(feature.name, slope, feature.kind)
            else:
                yield Coefficient(feature.name, slope, "indicator")
            if is_observed[start + 1]:
                effect = parameters[start + 1] + slope * term.center
                yield Coefficient(_format_level_name(feature, MISSING_LEVEL), effect, "indicator")


def _format_level_name(feature: Feature, level: str) -> str:
    """Return a level's key in `Fit.coefficients`."""
    if level == MISSING_LEVEL:
        return f"{feature.name} is missing"
    for component in CALENDAR_COMPONENTS:
        if component == feature.kind:
            level = ColumnView(feature.parser, component).format_value(float(level))
    return f"{feature.name}={level}"
