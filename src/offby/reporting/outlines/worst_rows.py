"""The table of the worst rows."""

from collections.abc import Iterator, Sequence

from offby.diagnostics.results import Evaluation, WorstRow
from offby.formatting import (
    format_count,
    format_distinguishable,
    format_error,
    format_percent,
    truncate_text,
)
from offby.reporting.document import (
    MAX_WIDTH,
    Block,
    Details,
    Paragraph,
    TextTable,
)
from offby.reporting.privacy import list_shareable_columns
from offby.reporting.sentences.scores import (
    summarize_scores,
)

SUMMARY_ROW_COUNT = 5
_MAX_CELL_WIDTH = 16
_COLUMN_GAP = 2
_MIN_SCORE_COLUMN_WIDTH = len("predicted")


def outline_worst_rows(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the first `SUMMARY_ROW_COUNT` worst rows, and the others as details."""
    if not (worst := evaluation.worst):
        return
    shareable = list_shareable_columns(evaluation)
    columns = _select_columns_to_fit(worst, shareable, evaluation.roles.shown)
    private_count = len(set(columns) - set(shareable))
    selection = evaluation.selection
    title = f"worst by {selection.primary.label}" if selection.named else "worst rows"
    yield _build_table(title, worst[:SUMMARY_ROW_COUNT], columns, private_count)
    details: list[Block] = []
    if others := worst[SUMMARY_ROW_COUNT:]:
        details.append(_build_table("next worst", others, columns, private_count))
    if (remainder := evaluation.scores_without_worst).n:
        count = format_count(remainder.n)
        details.append(Paragraph(f"The other {count} alone: {summarize_scores(remainder)}."))
    yield Details(details)


def _build_table(
    title: str, rows: Sequence[WorstRow], columns: Sequence[str], private_count: int
) -> TextTable:
    header = [title, "actual", "predicted", "miss", "of MAE", "of MSE"]
    return TextTable(
        [*header, *(truncate_text(name, _MAX_CELL_WIDTH) for name in columns)],
        [_format_worst_row(row, columns) for row in rows],
        "<>>>>>" + "<" * len(columns),
        private_count,
    )


def _format_worst_row(row: WorstRow, columns: Sequence[str]) -> list[str]:
    return [
        truncate_text(row.id),
        format_distinguishable(row.actual, row.error),
        format_distinguishable(row.predicted, row.error),
        format_error(row.error),
        format_percent(row.share_absolute),
        format_percent(row.share_squared),
        *(truncate_text(row.columns[name] or "", _MAX_CELL_WIDTH) for name in columns),
    ]


def _select_columns_to_fit(
    rows: Sequence[WorstRow], preferred: Sequence[str], required: Sequence[str]
) -> list[str]:
    """Return the `required` columns, and those that fit in `MAX_WIDTH`, `preferred` first."""
    score_columns = zip(*(_format_worst_row(row, ()) for row in rows), strict=True)
    remaining_width = MAX_WIDTH - sum(
        _COLUMN_GAP + max(_MIN_SCORE_COLUMN_WIDTH, *map(len, cells)) for cells in score_columns
    )
    selected: list[str] = []
    for name in dict.fromkeys([*preferred, *rows[0].columns]):
        width = max(len(name), *(len(row.columns[name] or "") for row in rows))
        remaining_width -= _COLUMN_GAP + min(_MAX_CELL_WIDTH, width)
        if remaining_width < 0 and selected and name not in required:
            break
        selected.append(name)
    return selected
