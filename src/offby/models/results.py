"""The results of a fit, as data. `reporting.sentences.fit` fills the text fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from offby.array_types import BooleanArray, FloatArray
from offby.diagnostics.results import Evaluation
from offby.metrics.scores import Scores


@dataclass(frozen=True)
class SplitDescription:
    """How the rows were divided into training and test rows.

    `column` is the group, time or split column, if the strategy uses one.
    """

    strategy: Literal[
        "column", "random_holdout", "time_holdout", "k_fold", "forward_chaining", "leave_one_out"
    ]
    column: str | None = None
    test_fraction: float = 0.0
    fold_count: int = 0


class Coefficient(NamedTuple):
    """A named coefficient, and the kind of value that it multiplies."""

    name: str
    value: float
    kind: Literal["number", "date", "indicator"]


@dataclass(frozen=True)
class ModelDescription:
    """The final model: its coefficients if it is linear, and otherwise the estimator's class."""

    target: str
    log_target: bool
    intercept: float | None = None  # None if none was fitted
    coefficients: tuple[Coefficient, ...] = ()
    estimator_name: str | None = None


@dataclass(frozen=True)
class Imputation:
    """The rows in which one feature was missing or had an unseen level, and how they were encoded.

    `unseen_levels` holds the first few in sorted order, with "" for a missing label.
    """

    feature: str
    missing_strategy: Literal["level", "indicator", "mean"]
    missing_count: int
    unseen_count: int
    unseen_levels: tuple[str, ...]
    has_more_unseen_levels: bool


@dataclass(frozen=True)
class Refit:
    """The fit repeated with a lead's columns, scored on test rows that did not select the lead."""

    added: tuple[str, ...]
    before: Scores
    after: Scores
    text: str = ""
    command: str = ""


@dataclass(frozen=True)
class FeatureLine:
    """A sample of rows against the only feature, and the model's predictions along it."""

    feature: str
    ids: tuple[str, ...]
    x: FloatArray
    actual: FloatArray
    is_test: BooleanArray  # all false under cross-validation, where every row is tested in turn
    curve_x: FloatArray
    curve_y: FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """A model's description, its split, and its evaluation on the test rows."""

    evaluation: Evaluation  # of test or pooled out-of-fold predictions, with the fit's findings
    model_description: ModelDescription
    split: SplitDescription
    train: Scores
    folds: tuple[Scores, ...]  # empty for a single split, and for leave-one-out
    skill: float  # 1 − MSE / (MSE of predicting the training mean), on the test rows
    imputations: tuple[Imputation, ...]
    refits: tuple[Refit, ...]
    line: FeatureLine | None
    equation: str = ""  # text of `model_description`
    validation: str = ""  # text of `split`
    treatments: tuple[str, ...] = ()  # text of `imputations`

    @property
    def intercept(self) -> float | None:
        """The intercept: 0 for a linear model without one, and None for an estimator."""
        model = self.model_description
        return 0.0 if model.intercept is None and not model.estimator_name else model.intercept

    @property
    def coefficients(self) -> Mapping[str, float]:
        """The slopes and level effects by name."""
        return {name: value for name, value, _ in self.model_description.coefficients}
