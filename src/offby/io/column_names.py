"""Make a table's column names unique, and resolve the user's names against them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from offby.batch import RESERVED_PREFIX
from offby.errors import InputError, format_option
from offby.formatting import format_list, quote_text

# Alternative sets of column names. A line that contains all names of one set is the header.
RequiredColumns = Sequence[Sequence[str]]

MAX_COLUMNS = 20_000
CONVENTIONAL_PAIRS = (("actual", "predicted"), ("y_true", "y_pred"), ("target", "prediction"))
_MAX_LISTED_COLUMNS = 12
_DUPLICATE_SUFFIX = " (repeat {})"
_IGNORED_CHARACTERS = re.compile(r"^#|[\s_\ufeff]+")


def normalize_name(name: str) -> str:
    """Return a key that ignores case, Unicode form, whitespace, underscores and a leading #."""
    return _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKC", name).casefold())


def make_unique_names(header: Iterable[object], title: str) -> list[str]:
    """Return a distinct, non-empty name for each cell of `header`, changing as little as possible.

    >>> make_unique_names([" a ", None, "a"], "sales.csv")
    ['a', 'column 2', 'a (repeat 2)']
    """
    names: dict[str, None] = {}
    counts: Counter[str] = Counter()
    for position, cell in enumerate(header, 1):
        if position > MAX_COLUMNS:
            raise InputError(
                f"{title} has more than {MAX_COLUMNS:,} columns, which is the limit. "
                "Remove the unused columns."
            )
        text = "" if cell is None else str(cell).encode(errors="replace").decode()
        name = text.strip() or f"column {position}"
        if name == "*" or (name[0], name[-1]) == ("^", "$"):
            name += " "  # Polars would interpret the name as a wildcard or regular expression
        if name.startswith(RESERVED_PREFIX):
            name = name.lstrip("_")
        while True:
            counts[name] += 1
            unique_name = (
                name + _DUPLICATE_SUFFIX.format(counts[name]) if counts[name] > 1 else name
            )
            if unique_name not in names:
                break
        names[unique_name] = None
    return list(names)


def is_name_list(value: object) -> bool:
    """Return whether `value` is a non-empty list or tuple of strings."""
    return isinstance(value, list | tuple) and {*map(type, value)} == {str}


def find_matching_names(name: str, columns: Sequence[str]) -> list[str]:
    """Return the exact match of `name`, or else all columns with the same normalized name."""
    if name in columns:
        return [name]
    key = normalize_name(name)
    return [column for column in columns if normalize_name(column) == key]


def resolve_column_name(name: str, columns: Sequence[str], title: str) -> str:
    """Return the one column that matches `name`. Raise if there is none or more than one."""
    matches = find_matching_names(name, columns)
    if not matches:
        columns_by_key = {normalize_name(column): column for column in columns}
        similar = difflib.get_close_matches(normalize_name(name), columns_by_key, n=1)
        hint = f"Did you mean {quote_text(columns_by_key[similar[0]])}? " if similar else ""
        raise InputError(
            f"{title} has no column {quote_text(name)}. {hint}{_format_columns(columns)}"
        )
    if len(matches) > 1 or matches[0] + _DUPLICATE_SUFFIX.format(2) in columns:
        raise InputError(f"{title} has more than one column named {quote_text(name)}. Rename one.")
    return matches[0]


def list_candidate_pairs(actual: str | None, predicted: str | None) -> list[tuple[str, str]]:
    """Return `(actual, predicted)` with each None replaced by each conventional name."""
    return list(
        dict.fromkeys(
            (actual or default_actual, predicted or default_predicted)
            for default_actual, default_predicted in CONVENTIONAL_PAIRS
        )
    )


def select_pair(
    candidates: Sequence[tuple[str, str]], columns: Sequence[str], title: str
) -> tuple[str, str]:
    """Return the one pair in `candidates` that `columns` contains."""
    matches = [
        pair for pair in candidates if all(find_matching_names(name, columns) for name in pair)
    ]
    if len(candidates) == 1 or len(matches) == 1:
        return (matches or candidates)[0]
    pairs = format_list(map("/".join, matches or candidates), "and" if matches else "or")
    raise InputError(
        f"{title} has {'more than one' if matches else 'no'} conventional pair of columns "
        f"({pairs}). Name the columns with {format_option('actual')} and "
        f"{format_option('predicted')}. {_format_columns(columns)}"
    )


def _format_columns(columns: Sequence[str]) -> str:
    names = format_list(map(quote_text, columns), max_items=_MAX_LISTED_COLUMNS)
    return f"Its columns are {names}."
