"""The comparisons with baseline models."""

from collections.abc import Iterator

from offby.diagnostics.results import Comparison, Evaluation
from offby.formatting import (
    format_error,
    format_list,
    truncate_text,
)
from offby.metrics.registry import DEFAULT_METRICS
from offby.reporting.document import (
    Block,
    BulletList,
    Details,
    Heading,
    Paragraph,
)
from offby.reporting.outlines.actions import format_lead_with_examples
from offby.reporting.outlines.score_table import build_score_table
from offby.reporting.sentences.comparisons import describe_primary_metric


def outline_comparisons(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the scores of every model, and each paired comparison."""
    if not (comparisons := evaluation.comparisons):
        return
    models = [(evaluation.roles.predicted or "the fit", evaluation.scores)]
    models += [
        (comparison.against, comparison.scores)
        for comparison in comparisons
        if not comparison.is_naive
    ]
    yield Heading("Against rivals")
    metrics = dict.fromkeys((*evaluation.selection.listed, *DEFAULT_METRICS))
    if len(models) > 1:
        yield build_score_table("", models, list(metrics))
    items = []
    for comparison in comparisons:
        items += [comparison.text, *map(format_lead_with_examples, comparison.worse_segments)]
    yield BulletList(items)
    if reason := describe_primary_metric(evaluation.selection, evaluation.roles.actual):
        yield Paragraph(reason)
    if losses := [_describe_lost_rows(each) for each in comparisons if each.lost]:
        yield Details([BulletList(losses)])


def _describe_lost_rows(comparison: Comparison) -> str:
    rows = format_list(
        f"{truncate_text(row.id)} ({format_error(row.error)}, against "
        f"{format_error(row.actual - row.rival_predicted)})"
        for row in comparison.lost
    )
    return f"Against {comparison.against}, the model lost most on {rows}."
