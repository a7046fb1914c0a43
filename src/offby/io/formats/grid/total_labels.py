"""Find the cells that may label their row as a total of other rows."""

from enum import IntEnum

import numpy as np
import polars as pl

from offby.batch import RESERVED_PREFIX

# An optional column of a frame: the label of each row, or null if the row has none.
TOTAL_LABEL = RESERVED_PREFIX + "total_label"
# The label of a worksheet row with a formula that aggregates its own column.
FORMULA_LABEL = "=SUM()"

_BLOCK_SIZE = 1 << 19  # fits the CPU cache
_MAX_LABEL_BYTES = 80  # a longer cell is prose, which is slow to search
_TOTAL_WORDS = "tota(?:ls?|le|al|ux)|sum|summe|somme|gesamt(?:summe|ergebnis)?"
_SUBTOTAL_WORDS = "sub-?tota(?:ls?|le|al)|(?:grand|sub|sous)[ -]total|zwischensumme"
_MEAN_WORDS = "average|avg|mean|mittelwert|moyenne"
_NON_LATIN_WORDS = "[Ии]того|ИТОГО|合计|合計|Σ"
# ASCII word boundaries keep the search on the fast engine of the regex library.
_ANY_TOTAL = rf"(?i-u:\b(?:{_TOTAL_WORDS}|{_SUBTOTAL_WORDS}|suma|soma)\b)|{_NON_LATIN_WORDS}"


class LabelKind(IntEnum):
    """What a row's label implies, in increasing order of certainty."""

    NONE = 0
    BLANK = 1  # the first cell is empty
    MEAN = 2  # "Average", which is also a common category
    PARTIAL = 3  # "East Total", but also "Total Recall"
    TOTAL = 4  # "Total" and nothing else
    EXPLICIT = 5  # "Subtotal", "Grand total" or an aggregate formula


def _match_whole_cell(words: str) -> str:
    return rf"(?i)^\W*(?:{words})\W*$"


_PATTERNS = {
    LabelKind.EXPLICIT: _match_whole_cell(_SUBTOTAL_WORDS),
    LabelKind.TOTAL: _match_whole_cell(f"{_TOTAL_WORDS}|итого|合计|合計"),
    LabelKind.PARTIAL: _ANY_TOTAL,
    LabelKind.MEAN: _match_whole_cell(_MEAN_WORDS),
}


def contains_total_stem(data: bytes) -> bool:
    """Search for "tota" in any case, several times faster than `bytes.find` in one case."""
    if not all(letter in data or letter.upper() in data for letter in (b"t", b"o")):
        return False
    for offset in range(0, len(data), _BLOCK_SIZE):
        codes = np.frombuffer(data, np.uint8)[offset : offset + _BLOCK_SIZE + 3] | 0x20
        is_t = codes == ord("t")
        starts = np.flatnonzero(is_t[:-3] & is_t[2:-1])
        if ((codes[starts + 1] == ord("o")) & (codes[starts + 3] == ord("a"))).any():
            return True
    return False


def contains_summary_word(data: bytes) -> bool:
    """Return whether UTF-8 text has any word that `find_total_labels` looks for."""
    return pl.Series([data.decode()]).str.contains(rf"{_ANY_TOTAL}|(?i-u:{_MEAN_WORDS})").any()


def find_total_labels(cells: pl.DataFrame) -> pl.Series:
    """Return each row's most certain label. It is "" if the first cell is blank.

    >>> cells = pl.DataFrame({"a": ["x", "Total Recall", None], "b": ["y", "Sum", "z"]})
    >>> find_total_labels(cells).to_list()
    [None, 'Sum', '']
    """
    text, blank_label = pl.col(pl.String), pl.when(pl.first().is_null()).then(pl.lit(""))
    labels = cells.select(blank_label.alias(TOTAL_LABEL)).to_series()
    short_cells = cells.select(
        pl.when(text.str.len_bytes() <= _MAX_LABEL_BYTES).then(text).name.keep()
    )
    has_words = short_cells.select(text.str.contains(f"{_ANY_TOTAL}|{_PATTERNS[LabelKind.MEAN]}"))
    if not (columns := [pl.col(flags.name) for flags in has_words if flags.any()]):
        return labels
    rows = has_words.select(pl.any_horizontal(pl.all()).arg_true()).to_series()
    matches = [
        pl.when(column.str.contains(pattern)).then(column)
        for pattern in _PATTERNS.values()
        for column in columns
    ]
    return labels.scatter(rows, short_cells[rows].select(pl.coalesce(matches)).to_series())


def classify_labels(labels: pl.Series) -> pl.Series:
    """Return the `LabelKind` of each result of `find_total_labels`."""
    if (labels == "").all():
        return labels.is_not_null().cast(pl.Int32) * int(LabelKind.BLANK)
    label = pl.first()
    kinds = pl.coalesce(
        pl.when(label == FORMULA_LABEL).then(int(LabelKind.EXPLICIT)),
        *(
            pl.when(label.str.contains(pattern)).then(int(kind))
            for kind, pattern in _PATTERNS.items()
        ),
        pl.when(label.is_null()).then(int(LabelKind.NONE)).otherwise(int(LabelKind.BLANK)),
    )
    return labels.to_frame().select(kinds).to_series()
