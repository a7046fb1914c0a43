"""Convert lists, NumPy arrays and Series to numeric arrays. Numeric input never imports Polars."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Set
from numbers import Number
from typing import Any

import numpy as np

from offby.array_types import NumericArray
from offby.errors import InputError, RowError
from offby.formatting import format_list, quote_text
from offby.io.validation import MAX_EXACT_INTEGER, format_precision_error


def is_pandas(value: object, *class_names: str) -> bool:
    """Return whether `value` is an instance of a named pandas class, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value, tuple(getattr(pandas, class_name) for class_name in class_names)
    )


def convert_to_array(values: Any, name: str) -> NumericArray:
    """Return `values` as a NumPy array without loss. Masked elements become None."""
    if type(values) is np.ndarray:
        return values
    _require_array_like(values, name)
    if isinstance(values, Iterator):
        values = list(values)
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        if not np.ma.is_masked(values):
            return np.asarray(values.data)
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be converted to an array: {error}") from None
    # NumPy coerces mixed types to strings, and integers mixed with floats or nulls to floats.
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    if array.dtype.kind == "f" and not _has_float_dtype(values) and _has_large_values(array):
        for method in ("to_list", "to_pylist", "rows"):
            if hasattr(values, method):
                return np.array(getattr(values, method)(), dtype=object)
        return np.array(values.astype(object) if is_pandas(values, "DataFrame") else values, object)
    return array


def _require_array_like(values: object, name: str) -> None:
    if values is None:
        raise InputError(f"{name} is missing. Pass an array of values, or a table as data=.")
    if isinstance(values, os.PathLike):
        raise InputError(f"{name} is a path. Pass it as data=, with the names of its columns.")
    if isinstance(values, str):
        raise InputError(f"{quote_text(values)} looks like a column name. Pass its table as data=.")
    if isinstance(values, Mapping | Set):
        raise InputError(
            f"{name} is a {type(values).__name__}, which has no row order. Pass a list."
        )


def _has_float_dtype(values: Any) -> bool:
    return "float" in str(getattr(values, "dtype", "")).lower()


def _has_large_values(array: NumericArray) -> bool:
    """Return whether any magnitude is beyond the range in which float64 holds every integer."""
    if not array.size:
        return False
    maximum, minimum = np.fmax.reduce(array, axis=None), np.fmin.reduce(array, axis=None)
    return max(float(maximum), -float(minimum)) >= MAX_EXACT_INTEGER


def convert_to_column(values: Any, name: str) -> NumericArray:
    """Return `values`, which must have shape (n,) or (n, 1), as an array of shape (n,)."""
    array = convert_to_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        description = f"has shape {array.shape}" if array.ndim else "is a single object"
        raise InputError(
            f"{name} {description}, but must have one value for each row. "
            "For multiple outputs, use mae, mse, rmse or r2, or score each column."
        )
    return array


def require_aligned(inputs: Mapping[Any, Any]) -> None:
    """Raise if two labelled objects in `inputs` align differently by label and by position."""
    distinct_indexes: dict[Any, Any] = {}
    for name, values in inputs.items():
        index = _get_index(values)
        if index is None or any(map(index.equals, distinct_indexes.values())):
            continue
        for other_name, other_index in distinct_indexes.items():
            if len(index) == len(other_index) and _is_misaligned(index, other_index):
                raise InputError(
                    f"{other_name} and {name} have different indexes, so alignment by label and by "
                    f"position disagree.\nTo align by label, pass {name}.reindex({other_name}"
                    f".index); to align by position, pass {name}.to_numpy()."
                )
        distinct_indexes[name] = index


def _get_index(values: Any) -> Any:
    """Return the pandas index of the rows of a pandas or xarray object, or else None."""
    if is_pandas(values, "Series", "DataFrame"):
        return values.index
    if type(values).__module__.startswith("xarray.") and len(getattr(values, "shape", ())):
        return values.indexes.get(values.dims[0])
    return None


def _is_misaligned(left: Any, right: Any) -> bool:
    """Return whether two unequal indexes contradict alignment by position."""
    # Predictions wrapped in a new Series have a default index, which does not identify rows,
    # unless the other index is a permutation of it.
    if is_default_index(left) or is_default_index(right):
        return bool(
            left.nlevels == right.nlevels and left.isin(right).all() and right.isin(left).all()
        )
    return True


def is_default_index(index: Any) -> bool:
    """Return whether a pandas index is 0, 1, 2, ..."""
    return bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def require_equal_lengths(lengths: Mapping[str, int]) -> None:
    """Raise unless all named `lengths` are equal."""
    if len(set(lengths.values())) > 1:
        description = format_list(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The lengths differ: {description}. Each must have one value per row.")


def convert_to_numbers(values: NumericArray, name: str) -> NumericArray:
    """Return an array that casts to float64 exactly, with NaN for each non-numeric cell."""
    kind, item_size = values.dtype.kind, values.dtype.itemsize
    if kind == "b" or (kind == "f" and item_size <= 8):
        return values
    if kind in "iu" and (item_size < 8 or not _has_large_values(values)):
        return values
    if kind not in "iufOUST":
        raise InputError(
            f"{name} holds {values.dtype} values, not real numbers. Convert them first."
        )
    cells = values.tolist()
    numbers = np.array(
        [_convert_to_float(cell, name, index) for index, cell in enumerate(cells)], dtype=float
    )
    if text_indices := [index for index, cell in enumerate(cells) if isinstance(cell, str)]:
        from offby.io.parsing.number_columns import parse_text_cells

        texts = [cells[index] for index in text_indices]
        numbers[text_indices] = parse_text_cells(name, texts, text_indices)
    return numbers


def _convert_to_float(cell: Any, name: str, index: int) -> float:
    if cell is None or isinstance(cell, str) or type(cell).__name__ == "NAType":
        return math.nan
    try:
        if isinstance(cell, bytes | complex | np.complexfloating | np.timedelta64 | np.datetime64):
            raise TypeError
        value = float(cell)
    except OverflowError:
        raise RowError(index, format_precision_error(name, "a number")) from None
    except (TypeError, ValueError):
        raise RowError(
            index,
            f"column {quote_text(name)} holds a {type(cell).__name__}. Convert it to a number.",
        ) from None
    if math.isfinite(value) and _is_rounded(cell, value):
        raise RowError(index, format_precision_error(name, cell))
    return value


def _is_rounded(cell: Any, value: float) -> bool:
    """Return whether `value` lost more of `cell` than parsing a decimal such as 0.1 loses."""
    if isinstance(cell, np.longdouble):
        return bool(cell != value)
    exact = cell.item() if isinstance(cell, np.generic) else cell
    return abs(value) >= MAX_EXACT_INTEGER and exact != value and isinstance(exact, Number)
