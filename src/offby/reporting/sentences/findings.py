"""Sentences for the findings of an evaluation."""

from collections.abc import Callable

from offby.formatting import (
    format_count,
    format_distinguishable,
    format_error,
    format_list,
    format_number,
    format_percent,
    format_r2,
    quote_text,
)
from offby.results import Finding
from offby.statistics.leakage import Leak

# For each transform: what the predictions look like, and how to invert it.
_TRANSFORM_PHRASES = {
    "log": ("like a logarithm of", "take exp() of them"),
    "log1p": ("like a logarithm of", "take expm1() of them"),
    "log10": ("like a base-10 logarithm of", "raise 10 to their power"),
    "log2": ("like a base-2 logarithm of", "raise 2 to their power"),
    "exp": ("like the exponential of", "take their logarithm"),
    "exp10": ("like a power of ten of", "take their base-10 logarithm"),
    "sqrt": ("like the square root of", "square them"),
    "negation": ("like the negative of", "change their sign"),
    "unit": ("to be in another unit than", "multiply them by about"),
    "standardization": ("like a standardised form of", "undo the scaling"),
}
_CONSTANT_OFFSET_SHARE = 0.999


def format_leak(leak: Leak) -> str:
    """Return a clause that says how the columns of `leak` determine the actual value."""
    if leak.kind == "multiple":
        return f"{leak.columns[0]} times {format_number(leak.factor)} equals {leak.actual_name}"
    if leak.kind == "monotonic":
        return f"{leak.columns[0]} puts the rows in exactly the order of {leak.actual_name}"
    positive, negative = "×/" if leak.kind == "product" else "+-"
    formula = " ".join(
        f"{positive if sign > 0 else negative} {column}"
        for column, sign in zip(leak.columns, leak.signs, strict=True)
    ).removeprefix(f"{positive} ")
    return f"{formula} equals {leak.actual_name} on {format_percent(leak.match_fraction)} of rows"


def _format_leak_finding(finding: Finding) -> str:
    return (
        f"Likely leak: {format_leak(finding.values['leak'])}. "
        "It is left out of the leads: a model could not know it in advance."
    )


def _format_other_scale(finding: Finding) -> str:
    values = finding.values
    appearance, remedy = _TRANSFORM_PHRASES[values["transform"]]
    if values["factor"] is not None:
        remedy += f" {format_number(values['factor'])}"
    return (
        f"The predictions look {appearance} {finding.columns[0]}. The scores are for the values as "
        f"given; {remedy}, and the average miss falls to about "
        f"{format_number(values['corrected_mae'])}."
    )


def _format_perfect_fit(finding: Finding) -> str:
    values = finding.values
    evidence = (
        "every one is exactly right" if values["is_exact"] else f"R² is {format_r2(values['r2'])}"
    )
    return (
        f"The predictions are suspiciously perfect: {evidence}. Check that the model could not see "
        f"{finding.columns[0]}, and that these rows were not used to train it."
    )


def _format_loss_to_mean(finding: Finding) -> str:
    return (
        "Always guessing the mean would do better: its RMSE is "
        f"{format_number(finding.values['baseline_rmse'])}, "
        f"against the model's {format_number(finding.values['rmse'])}."
    )


def _format_outliers(finding: Finding) -> str:
    values = finding.values
    row_count, examples, remainder = values["row_count"], values["examples"], values["remainder"]
    share = f"{format_percent(values['share'])} of the squared error"
    if row_count == 1:
        [row] = examples
        predicted = format_distinguishable(row.predicted, row.error)
        actual = format_distinguishable(row.actual, row.error)
        opening = f"One row, {row.id}, carries {share}: predicted {predicted}, actual {actual}."
        advice = f"{row.id}; do not drop it"
    else:
        prefix = "the worst are " if row_count > len(examples) else ""
        ids = format_list([row.id for row in examples])
        opening = f"{format_count(row_count)} carry {share} ({prefix}{ids})."
        advice = "them; do not drop them"
    return (
        f"{opening} The other {format_count(remainder.n)} alone: "
        f"MAE {format_number(remainder.mae)}, RMSE {format_number(remainder.rmse)}, "
        f"R² {format_r2(remainder.r2)}. Find out what is special about {advice}."
    )


def _format_bias(finding: Finding) -> str:
    bias, share = format_error(finding.values["bias"]), finding.values["share"]
    if share > _CONSTANT_OFFSET_SHARE:
        return (
            f"Predictions are always {bias}: a constant offset is the whole error. "
            "Look for a missing intercept or a changed zero point."
        )
    return (
        f"Predictions are consistently off in one direction: {bias} on average. "
        f"Taking out that offset would remove {format_percent(share)} of the squared error."
    )


def _format_slope(finding: Finding) -> str:
    slope = finding.values["slope"]
    verb = "rises" if slope > 0 else "falls"
    response = f"when they rise by 1, {finding.columns[0]} {verb} by {format_number(abs(slope))}"
    if slope > 1:
        return (
            f"Predictions are too timid: {response}. "
            "High ones are not high enough, nor low ones low enough."
        )
    return f"Predictions are too extreme: {response}. Pulling them towards their mean would help."


def _format_growing_error(finding: Finding) -> str:
    values = finding.values
    text = (
        "The error grows with the prediction: the average miss is "
        f"{format_number(values['bottom_mae'])} in the lowest third and "
        f"{format_number(values['top_mae'])} in the highest."
    )
    advice = (
        f" If percentages matter more than amounts, model the logarithm of {finding.columns[0]}."
    )
    return text + advice if values["allows_logarithm"] else text


def _format_small_sample(finding: Finding) -> str:
    count = finding.values["count"]
    opening = {
        "rows": f"{format_count(count)} {'is' if count == 1 else 'are'}",
        "weights": f"The weights leave the worth of {format_count(count)}:",
        "clusters": f"The rows fall into about {format_count(count, 'independent unit')}:",
    }[finding.values["cause"]]
    return f"{opening} too few to judge a model. Hold back more, or cross-validate."


def _format_undefined_r2(finding: Finding) -> str:
    cause = f"{finding.columns[0]} is the same in every row"
    if finding.values["row_count"] == 1:
        cause = "there is only one row"
    return f"R² is undefined: {cause}, so there is no variation to explain. Go by MAE and RMSE."


def _format_out_of_range(finding: Finding) -> str:
    if finding.values["metric"] == "mse":
        return "MSE is beyond the range of floating point. RMSE, its root, is right."
    return "R² is too far below zero for floating point."


def _format_serial_errors(_: Finding) -> str:
    return (
        "Neighbouring rows have similar errors, so intervals and verdicts count blocks of rows as "
        "one. If a column says which rows belong together, name it with --group or --time."
    )


def _format_similar_labels(finding: Finding) -> str:
    labels = format_list(map(quote_text, finding.values["labels"]), max_items=4)
    other_count = finding.values["set_count"] - 1
    others = f", as with {format_count(other_count, 'other label')}" if other_count else ""
    return (
        f"{finding.columns[0]} has {labels}, which are scored as separate groups{others}. "
        "If they are one group, spell them alike."
    )


FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "leak": _format_leak_finding,
    "other_scale": _format_other_scale,
    "suspiciously_perfect": _format_perfect_fit,
    "loses_to_mean": _format_loss_to_mean,
    "few_rows_carry_error": _format_outliers,
    "bias": _format_bias,
    "slope": _format_slope,
    "error_grows": _format_growing_error,
    "too_few_rows": _format_small_sample,
    "r2_undefined": _format_undefined_r2,
    "out_of_range": _format_out_of_range,
    "errors_in_runs": _format_serial_errors,
    "similar_labels": _format_similar_labels,
}
