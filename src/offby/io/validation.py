"""Row validation that arrays and tables share."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from offby.array_types import BooleanArray, NumericArray
from offby.errors import InputError, RowError, format_option
from offby.formatting import quote_text

MAX_EXACT_INTEGER = 2**53  # float64 represents every integer up to this magnitude


def parse_missing_policy(missing: str) -> bool:
    """Return whether the `missing` option asks to drop invalid rows."""
    if missing not in ("raise", "drop"):
        raise InputError(f'{format_option("missing")} must be "raise" or "drop", not {missing!r}.')
    return missing == "drop"


def format_invalid_cell_error(column: str, cause: str) -> str:
    """Return the message for a cell whose row `missing="drop"` would drop."""
    return (
        f"column {quote_text(column)} {cause}.\nCorrect the cell, or pass "
        f"{format_option('missing', 'drop')} to leave such rows out and count them."
    )


def format_precision_error(column: str, value: object) -> str:
    """Return the message for a value that float64 would round."""
    return (
        f"column {quote_text(column)} holds {value}, which has too many digits for float64.\n"
        "Subtract a common offset from the actual and predicted values, or cast them to float."
    )


def compute_valid_mask(
    columns: Mapping[str, NumericArray],
    weight_column: str | None,
    *,
    drop_missing: bool,
    get_row_locator: Callable[[int], int],
    get_raw_text: Callable[[str, int], str | None],
) -> BooleanArray | None:
    """Return the mask of rows that are finite in all `columns`, or None if all rows are.

    Raise `RowError` for a negative weight and, unless `drop_missing`, for the first non-finite
    value. `get_raw_text(column, index)` returns the unparsed cell for the message, if it was text.
    """
    is_valid = reduce(np.logical_and, map(np.isfinite, columns.values()))
    if weight_column is not None and (is_negative := columns[weight_column] < 0).any():
        index = int(is_negative.argmax())
        raise RowError(
            get_row_locator(index),
            f"column {quote_text(weight_column)} holds the negative weight "
            f"{columns[weight_column][index]:g}.\nWeights must be zero or positive.",
        )
    if is_valid.all():
        return None
    if drop_missing:
        return np.asarray(is_valid)
    index = int(is_valid.argmin())
    column = next(name for name, values in columns.items() if not np.isfinite(values[index]))
    if (raw_text := get_raw_text(column, index)) and raw_text.strip():
        cause = f"holds {quote_text(raw_text)}, which is not a number"
    elif np.isinf(columns[column][index]):
        cause = "holds an infinite value"
    else:
        cause = "has no value (empty, NaN or masked)"
    raise RowError(get_row_locator(index), format_invalid_cell_error(column, cause))
