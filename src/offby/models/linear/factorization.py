"""Reduce a batch to short matrices with the same R factor as its weighted design matrix.

Rows that share their levels form a stratum. Their indicator columns are constant, so the stratum
is equivalent to one row of means, plus its deviations from those means in the other columns alone.
The cost per row therefore does not grow with the number of levels.
"""

from collections.abc import Iterator

import numpy as np

from offby.aggregation.qr import compute_r_factor
from offby.array_types import FloatArray, IntegerArray
from offby.models.encoding.design import Design, EncodedColumns

_MAX_SORT_KEYS = 1 << 16  # NumPy sorts 16-bit keys by radix, in linear time
_MIN_ROWS_PER_STRATUM = 4  # smaller strata leave nearly as many rows to factor


def iter_reduced_matrices(
    design: Design,
    encoded: EncodedColumns,
    target: FloatArray,
    weight: FloatArray | None,
    partitions: IntegerArray,
) -> Iterator[tuple[int, FloatArray]]:
    """Yield partition indices with matrices whose last column is `target`."""
    max_key_count = min(_MAX_SORT_KEYS, len(target) // _MIN_ROWS_PER_STRATUM)
    strata, other_terms = _assign_strata(design, encoded, partitions, max_key_count)
    inner_design = Design(tuple(design.terms[index] for index in other_terms), design.has_intercept)
    inner_encoded = [encoded[index] for index in other_terms]
    inner_columns = [*np.flatnonzero(np.isin(design.column_terms, other_terms)).tolist(), -1]

    blocks = _iter_sorted_blocks(inner_design, inner_encoded, target, partitions, strata)
    for partition, rows, matrix in blocks:
        row_weight = None if weight is None else weight[rows]
        if len(other_terms) == len(design.terms):
            yield partition, _apply_weight(matrix, row_weight)
            continue
        starts = np.flatnonzero(np.diff(strata[rows], prepend=-1))
        sums = np.add.reduceat(matrix.T if row_weight is None else matrix.T * row_weight, starts, 1)
        stratum_weights, means = sums[0], sums[1:] / sums[0]
        deviations = matrix[:, 1:]
        deviations -= np.repeat(means, np.diff(starts, append=len(rows)), axis=1).T
        within_factor = compute_r_factor(_apply_weight(deviations, row_weight))
        within = np.zeros((len(within_factor), design.column_count + 1))
        within[:, inner_columns] = within_factor
        between = design.build_matrix(encoded, rows[starts], extra_columns=1)
        between[:, inner_columns] = means.T
        yield partition, np.vstack([_apply_weight(between, stratum_weights), within])


def _iter_sorted_blocks(
    design: Design,
    encoded: EncodedColumns,
    target: FloatArray,
    partitions: IntegerArray,
    strata: IntegerArray,
) -> Iterator[tuple[int, IntegerArray, FloatArray]]:
    """Yield a partition, some of its rows in stratum order, and their matrix with `target`."""
    # Gathering all partitions at once reads each column from memory only once.
    for rows in design.iter_blocks(np.argsort(strata.astype(np.uint16), kind="stable")):
        matrix = design.build_matrix(encoded, rows, extra_columns=1)
        matrix[:, -1] = target[rows]
        splits = np.flatnonzero(np.diff(partitions[rows])) + 1
        for part_rows, part in zip(np.split(rows, splits), np.split(matrix, splits), strict=True):
            yield int(partitions[part_rows[0]]), part_rows, part


def _assign_strata(
    design: Design, encoded: EncodedColumns, partitions: IntegerArray, max_key_count: int
) -> tuple[IntegerArray, list[int]]:
    """Refine `partitions` by the terms with the most levels. Also return the other term indices."""
    strata, key_count, other_terms = partitions, int(partitions.max()) + 1, []
    for index, term in sorted(enumerate(design.terms), key=lambda item: -len(item[1].levels)):
        if len(term.levels) > 2 and key_count * term.parameter_count <= max_key_count:
            strata = strata * term.parameter_count + encoded[index]
            key_count *= term.parameter_count
        else:
            other_terms.append(index)
    return strata, sorted(other_terms)


def _apply_weight(matrix: FloatArray, weight: FloatArray | None) -> FloatArray:
    if weight is not None:
        matrix *= np.sqrt(weight)[:, None]
    return matrix
