"""Convert cells to categorical labels, group keys and word tokens."""

import json
import re
from collections.abc import Iterable
from importlib.util import find_spec

import polars as pl

from offby.array_types import IntegerArray
from offby.factorization import factorize_rows
from offby.subsampling import make_stride_slice

_FREE_TEXT_PROBE_ROWS = 1000
# Codes and category names seldom contain a space between two words.
_MIN_MULTIWORD_FRACTION = 0.2


def convert_to_text(cells: pl.Series) -> pl.Series:
    """Convert cells of any dtype to strings. The float 7.0 and the integer 7 both give "7"."""
    if isinstance(cells.dtype, pl.BaseExtension):
        return _convert_extension_to_text(cells, cells.dtype)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def _convert_extension_to_text(cells: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    storage = cells.ext.storage()
    if dtype.ext_name() != "pandas.period" or not find_spec("pandas"):
        return convert_to_text(storage)
    import pandas as pd

    ordinals = storage.drop_nulls().unique()
    frequency = json.loads(dtype.ext_metadata() or "")["freq"]
    periods = pd.PeriodIndex.from_ordinals(ordinals.to_numpy(), freq=frequency)
    texts = pl.Series(list(map(str, periods)), dtype=pl.String)
    return storage.replace_strict(ordinals, texts, default=None, return_dtype=pl.String)


def parse_labels(cells: pl.Series) -> pl.Series:
    """Convert cells to stripped, NFC-normalized strings. A blank cell becomes null."""
    codes, labels = factorize_labels(cells)
    return labels.gather(codes)


def factorize_labels(cells: pl.Series) -> tuple[IntegerArray, pl.Series]:
    """Return indices, and the labels that they select to give `parse_labels` of `cells`.

    Each distinct cell is parsed once. Different cells may give the same label.
    """
    cells = cells if cells.dtype.is_integer() else convert_to_text(cells)
    codes, first_rows = factorize_rows(cells.to_frame())
    return codes, _normalize_labels(convert_to_text(cells.gather(first_rows)))


def _normalize_labels(cells: pl.Series) -> pl.Series:
    labels = cells.str.strip_chars()
    if labels.str.len_bytes().sum() != labels.str.len_chars().sum():  # not ASCII
        labels = labels.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    return labels.set(labels == "", None)


def parse_group_keys(cells: pl.Series) -> pl.Series:
    """Convert cells to group keys: numbers, dates and booleans keep their dtype and sort order."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    keeps_dtype = cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean
    return cells if keeps_dtype else _normalize_labels(convert_to_text(cells))


def tokenize_labels(labels: pl.Series) -> pl.Series:
    """Split each label into a list of lowercase words."""
    return labels.str.to_lowercase().str.extract_all(r"\w+")


def match_phrase(labels: pl.Series, phrase: str) -> pl.Series:
    """Return a mask of the labels that contain the whole words of `phrase`, ignoring case."""
    tokens = tokenize_labels(pl.Series([phrase]))[0]
    pattern = r"(?:^|\W)" + r"\W+".join(map(re.escape, tokens)) + r"(?:\W|$)"
    distinct = labels.unique()
    matches = distinct.filter(distinct.str.to_lowercase().str.contains(pattern))
    return labels.is_in(matches.implode()).fill_null(value=False)


def is_free_text(labels: pl.Series) -> bool:
    """Return whether enough labels have several words for the column to be tokenized."""
    probe = labels.drop_nulls()
    probe = probe[make_stride_slice(len(probe), _FREE_TEXT_PROBE_ROWS)]
    return bool(probe.str.contains(r"\w\W*\s\W*\w").sum() > _MIN_MULTIWORD_FRACTION * len(probe))


def join_labels(parts: Iterable[pl.Series], separator: str) -> pl.Series:
    """Concatenate the labels of each row. The result is null where any part is."""
    labels = [parse_labels(cells).alias(str(index)) for index, cells in enumerate(parts)]
    return pl.select(pl.concat_str(labels, separator=separator)).to_series()
