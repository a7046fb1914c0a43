"""Fit a model, and evaluate it on rows that did not train it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from offby.api.model import Model
from offby.api.rendering import RenderedResult
from offby.api.report import Report
from offby.diagnostics.metric_selection import select_metrics
from offby.errors import InputError, format_option
from offby.execution.opening import open_source
from offby.execution.validated_source import ValidatedSource
from offby.formatting import quote_text
from offby.io.options import ReadOptions
from offby.metrics.registry import MetricSpecs
from offby.metrics.scores import Scores
from offby.models.encoding.features import FeatureSpec
from offby.models.fitting import run_fit
from offby.models.options import SplitOptions, TrainingOptions
from offby.models.results import FeatureLine, FitResult, Refit
from offby.reporting.commands import format_fit_command
from offby.reporting.document import Block
from offby.reporting.html.subject import ReportSubject
from offby.reporting.outlines.fit import outline_fit
from offby.reporting.sentences.fit import attach_fit_text
from offby.reporting.serialization.reports import serialize_fit


@dataclass(frozen=True, eq=False, repr=False)
class Fit(RenderedResult):
    """The result of `fit`. It prints as text, and displays as a summary in a notebook.

    Attributes
    ----------
    model
        The final model. Under cross-validation it is trained on all rows.
    report
        The report on the test predictions, pooled over the folds.
    """

    result: FitResult
    report: Report
    model: Model

    @property
    def equation(self) -> str:
        """The equation of a linear model, or the name of the estimator."""
        return self.result.equation

    @property
    def intercept(self) -> float | None:
        """The intercept: 0 for a linear model without one, and None for an estimator."""
        return self.result.intercept

    @property
    def coefficients(self) -> Mapping[str, float]:
        """The slopes and level effects by name. Empty for an estimator."""
        return self.result.coefficients

    @property
    def validation(self) -> str:
        """A description of the split, and of the rows that trained `model`."""
        return self.result.validation

    @property
    def train(self) -> Scores:
        """The scores of `model` on its training rows."""
        return self.result.train

    @property
    def folds(self) -> tuple[Scores, ...]:
        """The scores of each fold. Empty for a single split, and for leave-one-out."""
        return self.result.folds

    @property
    def skill(self) -> float:
        """1 − MSE / (MSE of predicting the training mean), on the test rows."""
        return self.result.skill

    @property
    def treatments(self) -> tuple[str, ...]:
        """Sentences on how missing values and unseen levels were imputed."""
        return self.result.treatments

    @property
    def refits(self) -> tuple[Refit, ...]:
        """The fit repeated with the columns of each lead."""
        return self.result.refits

    @property
    def line(self) -> FeatureLine | None:
        """The plot data of a linear model with one numeric feature, or None."""
        return self.result.line

    def to_dict(self) -> dict[str, Any]:
        """Return the fit as strict JSON values, with None for an undefined number."""
        return serialize_fit(self.result)

    def _build_outline(self) -> list[Block]:
        return outline_fit(self.result)

    def _get_page_subject(self) -> ReportSubject:
        return ReportSubject(self.result.evaluation, fit=self.result)

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.report.input_paths


def fit(
    target: Any,
    features: str | Sequence[str],
    *,
    data: Any,
    loss: str = "squared",
    estimator: Any = None,
    holdout: float | None = None,
    split: str | None = None,
    folds: int | str | None = None,
    intercept: bool = True,
    log_target: bool = False,
    group: Any = None,
    time: Any = None,
    metrics: MetricSpecs = (),
    leads: bool = True,
    seed: int = 0,
    id: Any = None,
    by: Any = None,
    against: Any = (),
    show: str | Sequence[str] = (),
    sample_weight: Any = None,
    missing: str = "raise",
    **options: Unpack[ReadOptions],
) -> Fit:
    """Split a table, train a model, and evaluate it on the test rows.

    Parameters
    ----------
    target
        The column to predict, as a name or an array.
    features
        Names of numeric, categorical, boolean or date columns. ``hour:category``, ``sold:month``
        (or ``:weekday``, ``:hour``) and ``notes:has=cracked`` select another encoding.
    loss
        ``"squared"`` estimates the conditional mean, and ``"absolute"`` the conditional median.
    estimator
        A scikit-learn-style regressor or pipeline to train instead of a linear model. It is cloned.
    holdout, split, folds
        At most one of: the fraction of test rows; a column of ``train`` and ``test``; the number
        of folds, or ``"loo"``. The default is 5 folds.
    intercept
        Whether the linear model has an intercept.
    log_target
        Whether to fit the logarithm of `target`. Predictions and scores keep its original units.
    group, time
        A column whose groups are never split, or one by which test rows follow training rows.
    data, metrics, leads, seed, id, by, against, show, sample_weight, missing, **options
        As in `evaluate`.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If an argument or a cell is invalid, or there are too few rows for the split.

    Examples
    --------
    >>> from offby.examples import ten_laptops
    >>> result = fit("price", ["age"], data=ten_laptops(), split="split")
    >>> result.equation, round(result.report.scores.mae, 1)
    ('price = 961.379 - 112.414 × age', 76.4)
    """
    training_options = TrainingOptions(loss, intercept, log_target, estimator)
    selection = select_metrics(metrics)
    split_options = SplitOptions(holdout, split, folds)
    names = [features] if isinstance(features, str) else list(features)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{format_option('features')} must name at least one column.")
    source = open_source(
        target, None, data=data, missing=missing, options=options, weight=sample_weight,
        against=against, id=id, by=by, group=group, time=time, features=names, show=show,
    )  # fmt: skip
    if source.capabilities.is_distributed and not training_options.is_streaming:
        option = (
            format_option("estimator") if estimator is not None else format_option("loss", loss)
        )
        raise InputError(f"{option} cannot be used with a Spark table, which is never collected.")
    specs = _parse_features(names, source)
    source.roles = replace(source.roles, features=tuple(spec.column for spec in specs))
    with source.table.translate_row_errors():
        result, model = run_fit(
            source,
            specs,
            training_options,
            split_options,
            selection=selection,
            search_leads=leads,
            seed=seed,
        )

    is_named_id = isinstance(id, list | tuple) and len(id) == len(source.roles.id_columns)
    id_argument = source.roles.id_columns if is_named_id else id

    def format_command(added_features: Sequence[str]) -> str:
        keywords = {
            "loss": loss, "estimator": estimator, "intercept": intercept, "log_target": log_target,
            "holdout": holdout, "split": split, "folds": folds, "group": group, "time": time,
            "seed": seed, "id": id_argument, "sample_weight": sample_weight, "missing": missing,
            **options,
        }  # fmt: skip
        return format_fit_command(target, [*map(str, specs), *added_features], data, keywords)

    input_paths = tuple(source.table.paths)
    report = Report(result.evaluation, input_paths)
    result = attach_fit_text(replace(result, evaluation=report.evaluation), format_command)
    return Fit(result, report, Model(model, input_paths))


def _parse_features(names: Sequence[str], source: ValidatedSource) -> list[FeatureSpec]:
    specs = list(dict.fromkeys(FeatureSpec.from_text(name, source.table) for name in names))
    if any(spec.column == source.roles.actual for spec in specs):
        raise InputError(
            f"{quote_text(source.roles.actual)} is the target, so it cannot be a feature."
        )
    return specs
