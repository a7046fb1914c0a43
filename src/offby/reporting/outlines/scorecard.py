"""The outline of `offby score`."""

from collections.abc import Iterator

from offby.diagnostics.groups import get_group_labels, get_group_scores
from offby.diagnostics.scorecard import Scorecard
from offby.formatting import format_list
from offby.metrics.registry import BIAS, MAE, R2, REPORTED_METRICS, RMSE
from offby.reporting.document import (
    Block,
    Heading,
    Paragraph,
    TextTable,
)
from offby.reporting.metric_text import format_score
from offby.reporting.outlines.score_table import build_score_table
from offby.reporting.sentences.notes import format_note
from offby.reporting.sentences.scores import (
    describe_score,
    describe_scored_rows,
)


def outline_scorecard(scorecard: Scorecard) -> list[Block]:
    """Return the output of `offby score`."""
    scores = scorecard.scores
    rows = [
        [metric.label, format_score(metric, scores), describe_score(metric, scores)]
        for metric in dict.fromkeys((*scorecard.selection.requested, *REPORTED_METRICS))
    ]
    remarks = [
        describe_scored_rows(scorecard),
        *map(format_note, scorecard.notes),
        *(finding.text for finding in scorecard.findings),
    ]
    return [
        Paragraph(scorecard.verdict, bold=True),
        TextTable(["", "", ""], rows, "<><"),
        Paragraph(" ".join(remarks)),
        *_outline_groups(scorecard),
    ]


def _outline_groups(scorecard: Scorecard) -> Iterator[Block]:
    if (groups := scorecard.groups) is not None:
        metrics = dict.fromkeys((*scorecard.selection.requested, MAE, RMSE, R2, BIAS))
        rows = zip(get_group_labels(groups), get_group_scores(groups), strict=True)
        yield Heading(f"By {format_list(scorecard.roles.by)}")
        yield build_score_table("", rows, list(metrics))
