"""Sentences for a fit: its equation, split, imputations, refits and findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from offby.formatting import (
    format_count,
    format_list,
    format_number,
    format_percent,
    format_r2,
    quote_text,
)
from offby.models.results import FitResult, Imputation, ModelDescription, Refit, SplitDescription
from offby.reporting.sentences.findings import format_leak
from offby.results import Finding

_MAX_EQUATION_TERMS = 30
_EQUATION_DIGITS = 6  # enough to apply the equation by hand
# Square brackets are Iverson brackets: 1 if the condition holds, and otherwise 0.
_FACTOR_TEMPLATES = {"number": "{}", "date": "(days from 1970 to {})", "indicator": "[{}]"}
_MISSING_STRATEGY_PHRASES = {
    "level": "count as a level of their own",
    "indicator": "get an effect of their own, or the training mean in a fold that saw no gap",
    "mean": "get its training mean",
}
_TESTED = "The model is the one that was tested."
_REFITTED = "Scores are pooled over held-back rows; the model is then refitted on all rows."


def attach_fit_text(result: FitResult, format_command: Callable[[Sequence[str]], str]) -> FitResult:
    """Fill the fit's own text fields. `format_command` spells the fit with added features."""
    return replace(
        result,
        equation=format_equation(result.model_description),
        validation=_format_split(result.split),
        treatments=tuple(format_imputations(result.imputations)),
        refits=tuple(
            replace(refit, text=_format_refit(refit), command=format_command(refit.added))
            for refit in result.refits
        ),
    )


def format_equation(model: ModelDescription) -> str:
    """Return the equation of a linear model, or name the estimator."""
    if model.estimator_name:
        scale = " in logarithms" if model.log_target else ""
        return f"{model.target} is predicted by {model.estimator_name}{scale}"
    terms = [] if model.intercept is None else [(model.intercept, "")]
    terms += [
        (value, " × " + _FACTOR_TEMPLATES[kind].format(name))
        for name, value, kind in model.coefficients
        if value
    ]
    text = "".join(
        f" {'-' if value < 0 else '+'} {format_number(abs(value), _EQUATION_DIGITS)}{factor}"
        for value, factor in terms[:_MAX_EQUATION_TERMS]
    )
    text = f"-{text[3:]}" if text.startswith(" -") else text[3:] or "0"
    if len(terms) > _MAX_EQUATION_TERMS:
        text += f" + {len(terms) - _MAX_EQUATION_TERMS:,} more terms"
    return f"{model.target} = exp({text})" if model.log_target else f"{model.target} = {text}"


def _format_split(split: SplitDescription) -> str:
    column, fraction = split.column, format_percent(split.test_fraction)
    groups = f", in whole groups of {column}" if column else ""
    match split.strategy:
        case "column":
            return f"The rows marked test in {column} are held back. {_TESTED}"
        case "random_holdout":
            return f"A random {fraction} is held back{groups}. {_TESTED}"
        case "time_holdout":
            return f"The last {fraction} by {column} is held back. {_TESTED}"
        case "k_fold":
            return f"Each of {split.fold_count:,} folds is held back in turn{groups}. {_REFITTED}"
        case "forward_chaining":
            blocks = format_count(split.fold_count, "later block")
            return f"Each of {blocks} of {column} is predicted from the rows before it. {_REFITTED}"
        case "leave_one_out":
            return f"Each row is held back in turn. {_REFITTED}"


def format_imputations(imputations: Iterable[Imputation]) -> Iterator[str]:
    """Yield a sentence for each feature's missing values, and one for its unseen levels."""
    for imputation in imputations:
        if imputation.missing_count:
            yield (
                f"{imputation.feature} is missing in {format_count(imputation.missing_count)}. "
                f"Such rows {_MISSING_STRATEGY_PHRASES[imputation.missing_strategy]}."
            )
        if imputation.unseen_count:
            levels = [
                quote_text(level) if level else "(missing)" for level in imputation.unseen_levels
            ]
            levels += ["others"] if imputation.has_more_unseen_levels else []
            yield (
                f"{imputation.feature} has a level that training never showed in "
                f"{format_count(imputation.unseen_count)} ({format_list(levels)}). "
                "Such rows get the average effect of the training rows."
            )


def _format_refit(refit: Refit) -> str:
    before, after = refit.before, refit.after
    return (
        f"Adding {format_list(refit.added)} takes "
        f"MAE from {format_number(before.mae)} to {format_number(after.mae)}, "
        f"RMSE from {format_number(before.rmse)} to {format_number(after.rmse)} and "
        f"R² from {format_r2(before.r2)} to {format_r2(after.r2)}, "
        f"on {format_count(before.n, 'held-back row')}."
    )


def _format_feature_leak(finding: Finding) -> str:
    leak = finding.values["leak"]
    return (
        f"A feature looks like a leak: {format_leak(leak)}. It stays in the fit, so these scores "
        f"hold only if it will be known before {leak.actual_name} is."
    )


def _format_overfitting(finding: Finding) -> str:
    return (
        "The rule does much better on its training rows "
        f"(RMSE {format_number(finding.values['train_rmse'])}) than on unseen ones "
        f"({format_number(finding.values['test_rmse'])}). It has learnt noise, or the unseen rows "
        "differ: quote the held-back scores."
    )


def _format_constant_feature(finding: Finding) -> str:
    fold_count = finding.values["fold_count"]
    folds = f" of {format_count(fold_count, 'fold')}" if fold_count else ""
    return (
        f"{finding.values['feature']} never varies in the training rows{folds}, so its effect "
        "cannot be learnt there. Train on rows where it differs."
    )


def _format_duplicate_features(finding: Finding) -> str:
    feature, sources = finding.values["feature"], format_list(finding.values["sources"])
    if finding.values["is_exact"]:
        return (
            f"{feature} duplicates {sources} in the training rows, so their effects cannot be "
            "told apart. Leave one out."
        )
    return (
        f"{feature} nearly duplicates {sources}, so their separate coefficients mean little. "
        "Leave one out."
    )


def _format_small_training_set(finding: Finding) -> str:
    return (
        "Too few rows to trust the rule: "
        f"{format_count(finding.values['row_count'], 'training row')} for "
        f"{format_count(finding.values['coefficient_count'], 'coefficient')}. "
        "Use more rows, or fewer features."
    )


def _format_repeated_rows(finding: Finding) -> str:
    return (
        f"{format_percent(finding.values['fraction'])} of rows have a copy on the other side of a "
        "split, which flatters the held-back scores. Delete the copies, or keep them together "
        "with --group."
    )


def _format_nonlinearity(finding: Finding) -> str:
    values, opening = finding.values, f"The rule already uses {format_list(finding.columns)}, but"
    relation = f"relation to {values['target']} is not a straight line"
    if len(finding.columns) > 1:
        return (
            f"{opening} their {relation}: the effect of one depends on the other. "
            "Try --log-target, or add a column that combines them."
        )
    remedy = (
        f"Try the feature {values['feature']}"
        if values["feature"]
        else "Add its square as a column"
    )
    alternative = "" if values["log_target"] else ", or try --log-target"
    return f"{opening} its {relation}. {remedy}{alternative}."


FIT_FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "feature_leak": _format_feature_leak,
    "overfit": _format_overfitting,
    "constant_feature": _format_constant_feature,
    "duplicate_features": _format_duplicate_features,
    "too_few_training_rows": _format_small_training_set,
    "repeated_rows": _format_repeated_rows,
    "not_a_straight_line": _format_nonlinearity,
}
