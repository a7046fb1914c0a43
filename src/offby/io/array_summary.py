"""Summarize in-memory arrays directly, without the overhead of a table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from offby.array_types import FloatArray, NumericArray
from offby.errors import InputError, RowError
from offby.io.arrays import (
    convert_to_column,
    convert_to_numbers,
    require_aligned,
    require_equal_lengths,
)
from offby.io.validation import compute_valid_mask
from offby.metrics.base import Metric
from offby.metrics.moments import Moments, compute_moments, compute_unscaled_moments
from offby.metrics.states import Grouping
from offby.metrics.summary import MetricSummary, create_states, merge_states, require_domain

# The temporary arrays of a chunk fit in the CPU cache. Dropping or scaling rows needs many more.
_CHUNK_ROWS, _CHECKED_CHUNK_ROWS = 1 << 18, 1 << 15
_PART_ROWS = 1 << 20  # one thread's task; being fixed, it makes results independent of the machine
_MAX_THREADS = 4  # more would be limited by memory bandwidth


class _Chunk(NamedTuple):
    row_indices: Any
    actual: FloatArray
    predicted: FloatArray
    weight: FloatArray | None = None


def summarize_arrays(
    metrics: Sequence[Metric],
    actual: Any,
    predicted: Any,
    weight: Any,
    *,
    drop_missing: bool = False,
) -> tuple[MetricSummary, int]:
    """Validate the arrays, and return their summary and the number of dropped rows.

    For numeric arrays, the memory used does not grow with their length, except for a median.
    """
    inputs = {"actual": actual, "predicted": predicted}
    if weight is not None:
        inputs["sample_weight"] = weight
    require_aligned(inputs)
    raw_columns = {name: convert_to_column(values, name) for name, values in inputs.items()}
    require_equal_lengths({name: len(values) for name, values in raw_columns.items()})
    try:
        columns = {name: convert_to_numbers(values, name) for name, values in raw_columns.items()}
        summarize = partial(_summarize_part, metrics, columns, raw_columns, drop_missing)
        rows = range(len(columns["actual"]))
        # Only a merge compresses a sketch, so one part keeps a median exact.
        if len(rows) <= _PART_ROWS or _has_median(metrics):
            summary = summarize(rows)
        else:
            from offby.io.prefetch import prefetch_map  # small arrays need no thread pool

            parts = (rows[start : start + _PART_ROWS] for start in rows[::_PART_ROWS])
            results = prefetch_map(summarize, parts, min(os.cpu_count() or 1, _MAX_THREADS))
            summary = reduce(MetricSummary.merge, (result for _, result in results))
    except RowError as error:
        raise InputError(f"index {error.row_locator}: {error.message}") from None
    return summary, len(columns["actual"]) - summary.moments.row_count


def _has_median(metrics: Sequence[Metric]) -> bool:
    return any(metric.is_order_statistic and not metric.is_fused for metric in metrics)


def _summarize_part(
    metrics: Sequence[Metric],
    columns: Mapping[str, NumericArray],
    raw_columns: Mapping[str, NumericArray],
    drop_missing: bool,
    rows: range,
) -> MetricSummary:
    part = {name: values[rows.start : rows.stop] for name, values in columns.items()}
    # The fast kernel succeeds only on finite values, so its success is also the validation.
    fast_moments = compute_unscaled_moments(
        part["actual"], part["predicted"], part.get("sample_weight")
    )
    metrics = [metric for metric in metrics if not metric.is_fused]
    if fast_moments and not metrics:
        return MetricSummary(fast_moments)
    chunk_rows = _CHUNK_ROWS if fast_moments else _CHECKED_CHUNK_ROWS
    starts = rows[:: max(chunk_rows, len(rows) if _has_median(metrics) else 0)]
    moments, states = fast_moments or Moments(), dict[str, Any]()
    for row_indices, y, p, w in _iter_chunks(
        columns, None if fast_moments else raw_columns, starts, drop_missing=drop_missing
    ):
        if not fast_moments:
            moments = moments.merge(compute_moments(y, p, w))
        chunk_states = create_states(metrics, y, p, Grouping(len(y), w))
        require_domain(metrics, chunk_states, y, p, w, row_indices)
        states = merge_states(states, chunk_states)
    return MetricSummary(moments, states)


def _iter_chunks(
    columns: Mapping[str, NumericArray],
    raw_columns: Mapping[str, NumericArray] | None,
    starts: range,
    *,
    drop_missing: bool,
) -> Iterator[_Chunk]:
    """Yield the valid rows as float64. Without `raw_columns`, all rows are known to be valid."""
    for start in starts:
        chunk = {
            name: np.asarray(values[start : start + starts.step], dtype=np.float64)
            for name, values in columns.items()
        }

        def get_raw_text(name: str, index: int, start: int = start) -> str | None:
            cell = raw_columns and raw_columns[name][start + index]
            return cell if isinstance(cell, str) else None

        is_valid = None
        if raw_columns:
            is_valid = compute_valid_mask(
                chunk,
                "sample_weight" if "sample_weight" in chunk else None,
                drop_missing=drop_missing,
                get_row_locator=start.__add__,
                get_raw_text=get_raw_text,
            )
        if is_valid is None:
            yield _Chunk(range(start, start + starts.step), *chunk.values())
        else:
            indices = np.flatnonzero(is_valid)
            yield _Chunk(start + indices, *(values[indices] for values in chunk.values()))
