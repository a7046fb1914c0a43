"""The validated options of a fit."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from offby.errors import InputError, format_option

MAX_FOLDS = 2000  # each fold costs a solve and keeps a parameter vector


def is_pipeline(estimator: object) -> bool:
    """Return whether `estimator` has the interface of a scikit-learn pipeline."""
    return isinstance(getattr(estimator, "steps", None), list | tuple) and hasattr(
        type(estimator), "named_steps"
    )


@dataclass(frozen=True)
class TrainingOptions:
    """What kind of model to train."""

    loss: str = "squared"
    intercept: bool = True
    log_target: bool = False
    estimator: Any = None

    def __post_init__(self) -> None:
        if self.loss not in ("squared", "absolute"):
            raise InputError(
                f"{format_option('loss')} must be squared or absolute, not {self.loss!r}."
            )
        if self.estimator is None:
            return
        has_methods = hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")
        if isinstance(self.estimator, type) or not has_methods:
            raise InputError(
                "estimator must be an object with fit and predict methods, such as Ridge(), "
                f"not {self.estimator!r}."
            )
        if self.loss != "squared" or not self.intercept:
            raise InputError(
                "loss and intercept do not apply when estimator is given. "
                "Set the estimator's own parameters instead."
            )

    @property
    def is_streaming(self) -> bool:
        """Whether training needs only R factors, and no rows in memory."""
        return self.estimator is None and self.loss == "squared"

    @property
    def has_pipeline(self) -> bool:
        """Whether the estimator is or contains a pipeline, which encodes its own features."""
        parameters = self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}
        return any(map(is_pipeline, (self.estimator, *parameters.values())))


@dataclass(frozen=True)
class SplitOptions:
    """How to divide the rows into training and test rows."""

    holdout: float | None = None
    split: str | None = None
    folds: int | str | None = None

    def __post_init__(self) -> None:
        holdout, split, folds = map(format_option, ("holdout", "split", "folds"))
        if sum(value is not None for value in (self.holdout, self.split, self.folds)) > 1:
            raise InputError(f"Pass at most one of {holdout}, {split} and {folds}.")
        is_fraction = isinstance(self.holdout, Real) and 0 < self.holdout < 1
        if self.holdout is not None and not is_fraction:
            raise InputError(
                f"{holdout} must be a fraction between 0 and 1, such as 0.25, not {self.holdout!r}."
            )
        is_count = isinstance(self.folds, Integral) and 2 <= int(self.folds) <= MAX_FOLDS
        if self.folds not in (None, "loo") and not is_count:
            raise InputError(
                f'{folds} must be "loo" or an integer from 2 to {MAX_FOLDS:,}, not {self.folds!r}.'
            )
