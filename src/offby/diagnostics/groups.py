"""The table of scores by group."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from offby.aggregation.grouped import GroupedSummaryAccumulator, KeySelector
from offby.batch import Batch
from offby.io.parsing.labels import convert_to_text, parse_group_keys
from offby.metrics.scores import Scores, compute_score_columns

_SCORE_COLUMNS = ("n", "mae", "mse", "rmse", "r2", "bias", "max_error")


def create_key_selector(columns: Sequence[str]) -> KeySelector:
    """Return a selector that parses `columns` as group keys."""
    return KeySelector(columns, partial(_parse_keys, columns))


def _parse_keys(columns: Sequence[str], batch: Batch) -> pl.DataFrame:
    return pl.DataFrame([parse_group_keys(batch.frame[name]) for name in columns])


def build_group_table(groups: GroupedSummaryAccumulator) -> pl.DataFrame:
    """Return one row per group, sorted by key: the key columns, then the scores."""
    keys, [summary, *_] = groups.sort_groups()
    scores = {"n": summary.moments.row_count} | compute_score_columns(summary, groups.metrics)
    keys = keys.rename({name: f"{name} (group)" for name in scores}, strict=False)
    return keys.hstack(pl.DataFrame(scores))


def get_group_labels(table: pl.DataFrame) -> list[str]:
    """Return the keys of each row of a group table, joined by commas."""
    return format_group_keys(table[:, : table.get_column_index("n")])


def format_group_keys(keys: pl.DataFrame) -> list[str]:
    """Return the cells of each row of `keys`, joined by commas."""
    columns = [convert_to_text(column).fill_null("(missing)") for column in keys]
    return [", ".join(parts) for parts in zip(*columns, strict=True)]


def get_group_scores(table: pl.DataFrame) -> list[Scores]:
    """Return the scores of each row of a group table."""
    names = table.columns[table.get_column_index("n") + len(_SCORE_COLUMNS) :]
    return [
        Scores(
            dropped=0,
            metrics={name: row[name] for name in names},
            **{name: row[name] for name in _SCORE_COLUMNS},
        )
        for row in table.iter_rows(named=True)
    ]
