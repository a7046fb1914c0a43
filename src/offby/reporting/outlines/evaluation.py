"""The outline of `offby evaluate`."""

from collections.abc import Iterable, Iterator

from offby.diagnostics.results import Evaluation
from offby.metrics.base import Metric
from offby.metrics.registry import R2, REPORTED_METRICS
from offby.reporting.document import (
    Block,
    CodeLine,
    Details,
    Paragraph,
    TextTable,
)
from offby.reporting.metric_text import format_metric_value, format_score
from offby.reporting.outlines.actions import format_next_command, outline_actions
from offby.reporting.outlines.backtests import outline_backtest
from offby.reporting.outlines.breakdowns import outline_groups, outline_periods
from offby.reporting.outlines.change import outline_change
from offby.reporting.outlines.comparisons import outline_comparisons
from offby.reporting.outlines.coverage import outline_coverage
from offby.reporting.outlines.worst_rows import outline_worst_rows
from offby.reporting.sentences.backtests import describe_backtest
from offby.reporting.sentences.notes import format_note
from offby.reporting.sentences.scores import (
    describe_error_distribution,
    describe_score,
    describe_scored_rows,
    format_score_interval,
)


def outline_evaluation(evaluation: Evaluation, command: str | None = None) -> list[Block]:
    """Return a report. `command` is the command line that made it, without output options."""
    return outline_report(evaluation, (), format_next_command(evaluation, command))


def outline_report(
    evaluation: Evaluation, model_blocks: Iterable[Block], next_command: str
) -> list[Block]:
    """Return a report with `model_blocks` after its actions, ending in `next_command`."""
    periods = list(outline_periods(evaluation))
    return [
        *outline_change(evaluation.change, is_headline=True),
        Paragraph(evaluation.verdict, bold=not evaluation.change),
        *_outline_scores(evaluation),
        *outline_comparisons(evaluation),
        *outline_evaluation_backtest(evaluation),
        *outline_actions(evaluation),
        *outline_coverage(evaluation.coverage),
        *model_blocks,
        *outline_worst_rows(evaluation),
        *outline_groups(evaluation),
        *([Details(periods)] if evaluation.backtest else periods),
        *_outline_scope(evaluation),
        CodeLine(next_command, label="Next:"),
    ]


def outline_evaluation_backtest(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the tables of the backtest, if the rows are one."""
    if backtest := evaluation.backtest:
        models = [backtest.model_name, *evaluation.roles.baselines]
        yield from outline_backtest(backtest, evaluation.selection.primary, models)


def _outline_scores(evaluation: Evaluation) -> Iterator[Block]:
    scores, references = evaluation.scores, {"the mean": evaluation.baseline}
    if evaluation.backtest:  # any forecast beats the mean of pooled series
        references = {
            each.against: each.scores
            for each in evaluation.comparisons
            if each.is_naive and each.scores.n == scores.n
        }
    rows = [
        [
            metric.label,
            format_score(metric, scores),
            format_score_interval(evaluation, metric),
            *(format_metric_value(metric, each.get_value(metric)) for each in references.values()),
            _describe_score(evaluation, metric),
        ]
        for metric in dict.fromkeys((*evaluation.selection.requested, *REPORTED_METRICS))
    ]
    yield TextTable(
        ["", "model", "95% interval", *references, ""], rows, f"<>>{'>' * len(references)}<"
    )
    remarks = [describe_error_distribution(evaluation)]
    if evaluation.clusterings:
        remarks.append(f"Intervals count {evaluation.unit} as one.")
    yield Details([Paragraph(" ".join(remarks))])


def _describe_score(evaluation: Evaluation, metric: Metric) -> str:
    if metric is R2 and evaluation.backtest and evaluation.backtest.series_count > 1:
        return "flattered by pooling the series"
    return describe_score(metric, evaluation.scores, evaluation.intervals[metric.name])


def _outline_scope(evaluation: Evaluation) -> Iterator[Block]:
    """Yield what was scored, skipped and searched."""
    remarks = [describe_scored_rows(evaluation), *map(format_note, evaluation.notes)]
    if evaluation.backtest:
        remarks.insert(1, describe_backtest(evaluation.backtest, evaluation.roles))
    if (search := evaluation.search) and (search.columns or search.left_out):
        remarks.append(search.text)
        yield Details([Paragraph(search.details)])
    yield Paragraph(" ".join(remarks))
