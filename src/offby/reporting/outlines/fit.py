"""The outline of a fit, for the terminal and Markdown."""

import math
from collections.abc import Iterator, Sequence

from offby.formatting import format_number, format_percent
from offby.metrics.registry import DEFAULT_METRICS
from offby.models.results import FitResult, Refit
from offby.reporting.document import Block, BulletList, CodeLine, Details, Heading, Paragraph
from offby.reporting.outlines.evaluation import outline_report
from offby.reporting.outlines.score_table import build_score_table


def format_skill(skill: float) -> str:
    """Return a sentence that compares the model with predicting the training mean."""
    if math.isnan(skill):
        return "Skill is undefined, since the training mean makes no error."
    change = f"{format_percent(abs(skill))} {'less' if skill >= 0 else 'more'}"
    return (
        f"Skill is {format_number(skill)}: {change} squared error than guessing the training mean."
    )


def format_fold_ranges(result: FitResult) -> str:
    """Return a sentence with the range of MAE and RMSE over the folds, or "" without folds."""
    folds = [fold for fold in result.folds if not math.isnan(fold.mae)]
    if not folds:
        return ""
    ranges = (
        f"{label} runs from {format_number(min(values))} to {format_number(max(values))}"
        for label, values in (
            ("MAE", [fold.mae for fold in folds]),
            ("RMSE", [fold.rmse for fold in folds]),
        )
    )
    return f"Over the folds, {' and '.join(ranges)}."


def outline_fit(result: FitResult, command: str | None = None) -> list[Block]:
    """Return the report on the test rows, with the model. The next command is the best refit."""
    improvements = [refit for refit in result.refits if refit.after.rmse < refit.before.rmse]
    best = min(improvements, key=lambda refit: refit.after.rmse / refit.before.rmse, default=None)
    save_command = f"{command} --save model.json" if command else 'fit.model.save("model.json")'
    if result.model_description.estimator_name:
        save_command = 'fit.to_html("report.html")'
    blocks = [*_outline_refits(result.refits, best), *_outline_model(result)]
    return outline_report(result.evaluation, blocks, best.command if best else save_command)


def _outline_model(result: FitResult) -> Iterator[Block]:
    yield Heading("The rule")
    yield BulletList([result.equation, result.validation])
    rows = [("training", result.train), ("held back", result.evaluation.scores)]
    sentences = (*result.treatments, format_fold_ranges(result), format_skill(result.skill))
    yield Details(
        [build_score_table("", rows, DEFAULT_METRICS), Paragraph(" ".join(filter(None, sentences)))]
    )


def _outline_refits(refits: Sequence[Refit], best: Refit | None) -> Iterator[Block]:
    if best:
        yield Paragraph(best.text)
    for refit in refits:
        if refit is not best:
            yield Details([Paragraph(refit.text), CodeLine(refit.command)])
