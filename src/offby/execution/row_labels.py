"""Identify rows for the reader of a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from offby.batch import ROW_LOCATOR, Batch
from offby.io.parsing.labels import convert_to_text
from offby.results import ScoredRow


@dataclass(frozen=True)
class RowLabeler:
    """Labels each row with its value of `id_column`, or with its location if that is empty."""

    id_column: str | None
    format_row_locator: Callable[[int], str]

    def format_ids(self, batch: Batch) -> list[str]:
        """Return the label of each row."""
        column = self.id_column
        ids = convert_to_text(batch.frame[column]) if column else [None] * len(batch)
        locators = batch.frame[ROW_LOCATOR].to_list()
        pairs = zip(ids, locators, strict=True)
        return [row_id or self.format_row_locator(locator) for row_id, locator in pairs]

    def describe_rows(self, batch: Batch) -> tuple[ScoredRow, ...]:
        """Return the label and scored values of each row."""
        if not len(batch):
            return ()
        values = (batch.actual.tolist(), batch.predicted.tolist(), batch.error.tolist())
        return tuple(map(ScoredRow, self.format_ids(batch), *values))


def format_cells(batch: Batch, columns: Sequence[str]) -> list[dict[str, str | None]]:
    """Return `columns` as text, in one dictionary for each row."""
    texts = {name: convert_to_text(batch.frame[name]).to_list() for name in columns}
    return [{name: cells[index] for name, cells in texts.items()} for index in range(len(batch))]
