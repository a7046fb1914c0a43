"""Match labels that another reader has respelled, such as 2139 for 02139 or true for TRUE."""

from collections.abc import Sequence

import polars as pl

from offby.io.parsing.labels import parse_labels

_NUMBER_PATTERN = r"^\+?(-?)0*(\d+)(?:\.0*|(\.\d*?[1-9])0*)?$"


def match_levels(cells: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Replace each unknown label by the only level that is the same number or boolean.

    >>> match_levels(pl.Series([2139, 7, 10001]), ["02139", "07", "007"]).to_list()
    ['02139', '7', '10001']
    """
    known = pl.Series(levels, dtype=pl.String)
    keys = _normalize_spelling(known)
    is_unique = keys.is_not_null() & keys.is_unique()
    if not is_unique.any():
        return cells
    labels = parse_labels(cells)
    unknown = labels.unique().drop_nulls()
    unknown = unknown.filter(~unknown.is_in(levels))
    matches = _normalize_spelling(unknown).replace_strict(
        keys.filter(is_unique), known.filter(is_unique), default=None
    )
    return labels.replace(unknown, matches.fill_null(unknown)) if matches.count() else labels


def _normalize_spelling(labels: pl.Series) -> pl.Series:
    """Return the shortest spelling of each number and boolean, and null for other labels."""
    lowercase = labels.str.to_lowercase()
    is_typed = lowercase.str.contains(rf"{_NUMBER_PATTERN}|^(true|false)$")
    return lowercase.str.replace(_NUMBER_PATTERN, "${1}${2}${3}").set(~is_typed, None)
