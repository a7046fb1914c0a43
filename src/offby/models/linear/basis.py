"""Select linearly independent columns of a design, and find collinear terms."""

from dataclasses import dataclass

import numpy as np

from offby.array_types import BooleanArray, FloatArray
from offby.models.encoding.design import CONSTANT_TERM, Design

_EPSILON = float(np.finfo(np.float64).eps)
_MIN_DUPLICATE_CORRELATION = 0.9999  # reached only by a copy, or a rounded change of unit
_MIN_DEPENDENCY_COEFFICIENT = 1e-7  # smaller coefficients of a dependency are rounding error


@dataclass(frozen=True, eq=False)
class Basis:
    """The matrix columns to fit.

    `dependencies` maps a term with a redundant column to the terms that determine that column. A
    constant term maps to no terms.
    """

    columns: list[int]
    is_nonzero: BooleanArray
    column_sums: FloatArray
    dependencies: dict[int, tuple[int, ...]]


def select_basis(design: Design, factor: FloatArray) -> Basis:
    """Keep each column unless the earlier ones determine it to within their rounding error.

    The tolerance is relative to each column's own magnitude, so it does not depend on units.
    """
    matrix = factor[:, : design.column_count]
    scales = np.abs(matrix).max(axis=0)
    is_nonzero, column_sums = scales > 0, matrix[0] * matrix[0, 0]
    scales[~is_nonzero] = 1.0
    matrix = matrix / scales
    centers = np.abs(design.centers[design.column_parameters] * factor[0, 0]) / scales
    tolerances = _EPSILON * (100 * np.linalg.norm(matrix, axis=0) + 2 * centers)

    candidates = _list_candidate_columns(design, is_nonzero)
    empty_terms = set(range(len(design.terms))) - set(design.column_terms[candidates].tolist())
    dependencies: dict[int, tuple[int, ...]] = dict.fromkeys(empty_terms, ())
    if _has_full_rank(matrix[:, candidates], tolerances[candidates]):
        return Basis(candidates, is_nonzero, column_sums, dependencies)
    orthonormal = np.zeros((len(candidates), len(matrix)))
    inverse = np.zeros((len(candidates), len(candidates)))
    selected: list[int] = []
    for column in candidates:
        rank = len(selected)
        residual, projection = matrix[:, column], np.zeros(rank)
        for _ in range(2):  # Gram-Schmidt with one reorthogonalization is accurate
            step = orthonormal[:rank] @ residual
            residual, projection = residual - step @ orthonormal[:rank], projection + step
        combination, norm = inverse[:rank, :rank] @ projection, float(np.linalg.norm(residual))
        if norm > tolerances[column] + np.abs(combination) @ tolerances[selected]:
            orthonormal[rank] = residual / norm
            inverse[: rank + 1, rank] = np.append(-combination, 1.0) / norm
            selected.append(column)
        else:
            term = int(design.column_terms[column])
            is_used = np.abs(combination) > _MIN_DEPENDENCY_COEFFICIENT
            sources = set(design.column_terms[selected][is_used].tolist()) - {CONSTANT_TERM, term}
            dependencies.setdefault(term, tuple(sorted(sources)))
    return Basis(selected, is_nonzero, column_sums, dependencies)


@np.errstate(all="ignore")
def _has_full_rank(matrix: FloatArray, tolerances: FloatArray) -> bool:
    """Apply the test of `select_basis` to all columns at once, which is much faster."""
    factor = np.asarray(np.linalg.qr(matrix, mode="r"))
    if len(factor) < len(tolerances) or not factor.diagonal().all():
        return False
    return bool((tolerances @ np.abs(np.linalg.inv(factor)) < 1).all())


def _list_candidate_columns(design: Design, is_nonzero: BooleanArray) -> list[int]:
    """List the nonzero columns, without each categorical term's reference level."""
    candidates, spans_constant = [0] * design.has_intercept, design.has_intercept
    for index, term in enumerate(design.terms):
        columns = np.flatnonzero((design.column_terms == index) & is_nonzero).tolist()
        if term.feature.is_categorical:
            columns, spans_constant = columns[:-1] if spans_constant else columns, True
        candidates += columns
    return candidates


def find_correlated_terms(design: Design, factor: FloatArray) -> list[tuple[int, int]]:
    """Return the index pairs of numeric terms that are almost perfectly correlated."""
    terms = [index for index, term in enumerate(design.terms) if not term.feature.is_categorical]
    # Below its first row, the factor is that of the mean-centered columns.
    centered = factor[1:, design.column_terms.searchsorted(terms)]
    if not centered.size:
        return []
    centered = centered / np.maximum(np.abs(centered).max(axis=0), 1e-300)
    centered /= np.maximum(np.linalg.norm(centered, axis=0), 1.0)
    is_correlated = np.triu(np.abs(centered.T @ centered) > _MIN_DUPLICATE_CORRELATION, 1)
    return [(terms[first], terms[second]) for first, second in np.argwhere(is_correlated)]
