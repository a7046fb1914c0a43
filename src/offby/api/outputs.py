"""Split inputs with several outputs into one pair of columns for each."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from offby.errors import InputError
from offby.formatting import format_list
from offby.io.arrays import convert_to_array, is_pandas

ResultT = TypeVar("ResultT")


def map_outputs(
    function: Callable[..., ResultT], actual: Any, predicted: Any, weight: Any, *, has_table: bool
) -> dict[str, ResultT]:
    """Return ``function(actual, predicted, weight)`` for each output, by its name or index."""
    actual, predicted, weight = (
        list(values) if isinstance(values, Iterator) else values
        for values in (actual, predicted, weight)
    )
    actual_columns = _split_columns(actual, "actual", has_table=has_table)
    predicted_columns = _split_columns(predicted, "predicted", has_table=has_table)
    if not actual_columns and not predicted_columns:
        return {"0": function(actual, predicted, weight)}
    if len(actual_columns) != len(predicted_columns):
        raise InputError(
            f"The shapes differ: actual has {len(actual_columns) or 1} columns and predicted has "
            f"{len(predicted_columns) or 1}. Pass one column of each for every output."
        )
    if hasattr(actual, "columns") and hasattr(predicted, "columns"):
        _require_same_order(list(actual_columns), list(predicted_columns))
    results = {}
    for (name, y), p in zip(actual_columns.items(), predicted_columns.values(), strict=True):
        try:
            results[name] = function(y, p, weight)
        except InputError as error:
            raise InputError(f"output {name}, {error}") from None
    return results


def _split_columns(values: Any, role: str, *, has_table: bool) -> dict[str, Any]:
    """Return the columns of `values` by name if there are several, and otherwise none."""
    if isinstance(values, list | tuple) and values:
        if has_table and all(isinstance(item, str) for item in values):
            return _name_columns(list(values), list(values))
        if np.ndim(values[0]):
            values = convert_to_array(values, role)
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return {}
    if is_pandas(values, "DataFrame"):
        return _name_columns(list(values.columns), [column for _, column in values.items()])
    if names := getattr(values, "column_names", None) or getattr(values, "columns", None):
        return _name_columns(names, [values[name] for name in names])
    return _name_columns(list(range(shape[1])), list(convert_to_array(values, role).T))


def _name_columns(names: list[Any], columns: list[Any]) -> dict[str, Any]:
    """Key `columns` by `names`, or by index if a name is repeated."""
    named = dict(zip(map(str, names), columns, strict=True))
    return named if len(named) == len(columns) else _name_columns(list(range(len(names))), columns)


def _require_same_order(actual_names: list[str], predicted_names: list[str]) -> None:
    if any(
        name != other and name in predicted_names
        for name, other in zip(actual_names, predicted_names, strict=True)
    ):
        raise InputError(
            f"actual has the columns {format_list(actual_names)}, and predicted has "
            f"{format_list(predicted_names)}, so alignment by label and by position disagree.\n"
            "Select the columns of predicted in the order of actual."
        )
