"""`similar_labels`: groups whose labels differ only in case or spacing, such as CORE and Core."""

from collections.abc import Iterator, Sequence

import polars as pl

from offby.results import Finding


def detect_similar_labels(groups: pl.DataFrame | None, columns: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for each of the key `columns` of a group table that has such labels."""
    for name, keys in zip(columns, () if groups is None else groups, strict=False):
        if keys.dtype != pl.String:
            continue
        labels = keys.drop_nulls().unique(maintain_order=True)
        normalized = labels.str.to_lowercase().str.replace_all(r"[\s_]+", " ")
        if len(repeated := normalized.filter(~normalized.is_first_distinct())):
            example = tuple(labels.filter(normalized == repeated[0]))
            values = {"labels": example, "set_count": repeated.n_unique()}
            yield Finding("similar_labels", "warning", (name,), values)
