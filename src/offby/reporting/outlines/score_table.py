"""A table of scores with one row for each model, group or period."""

from collections.abc import Iterable, Sequence

from offby.metrics.base import Metric
from offby.metrics.registry import BIAS, MAE, R2, RMSE
from offby.metrics.scores import Scores
from offby.reporting.abbreviation import abbreviate_names
from offby.reporting.document import TextTable
from offby.reporting.metric_text import format_score

_MAX_LABEL_WIDTH = 60


def build_score_table(
    title: str,
    rows: Iterable[tuple[str, Scores]],
    metrics: Sequence[Metric] = (MAE, RMSE, R2, BIAS),
) -> TextTable:
    """Tabulate the row count and `metrics` of each (label, scores) pair in `rows`."""
    rows = list(rows)
    labels = abbreviate_names([label for label, _ in rows], _MAX_LABEL_WIDTH)
    return TextTable(
        [title, "rows", *(metric.label for metric in metrics)],
        [
            [label, f"{scores.n:,}", *(format_score(metric, scores) for metric in metrics)]
            for label, (_, scores) in zip(labels, rows, strict=True)
        ],
        "<" + ">" * (1 + len(metrics)),
    )
