"""Streaming QR factorization: the sufficient statistic of least squares."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np

from offby.array_types import FloatArray
from offby.batch import Batch

_BLOCK_ELEMENTS = 1 << 13  # a block fits in the CPU cache, and BLAS starts no threads for it


def compute_r_factor(matrix: FloatArray) -> FloatArray:
    """Return the R factor of `matrix`. The R factor of stacked R factors is that of all rows."""
    width = matrix.shape[1]
    block_height = max(8 * width, _BLOCK_ELEMENTS // width)
    while len(matrix) > 2 * block_height:
        end = len(matrix) // block_height * block_height
        blocks = matrix[:end].T.reshape(width, -1, block_height).transpose(1, 2, 0)
        matrix = np.vstack([_decompose_qr(blocks).reshape(-1, width), matrix[end:]])
    return _decompose_qr(matrix)


def _decompose_qr(matrices: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.qr(matrices, mode="r"), dtype=np.float64)


class QRAccumulator:
    """An R factor for each partition, from the (partition, matrix) pairs of `make_matrices`."""

    def __init__(self, make_matrices: Callable[[Batch], Iterable[tuple[int, FloatArray]]]) -> None:
        self.make_matrices = make_matrices
        self.factors: dict[int, FloatArray] = {}

    def create_empty(self) -> Self:
        return type(self)(self.make_matrices)

    def update(self, batch: Batch) -> None:
        for partition, matrix in self.make_matrices(batch):
            self._add_factor(partition, compute_r_factor(matrix))

    def merge(self, other: Self) -> None:
        for partition, factor in other.factors.items():
            self._add_factor(partition, factor)

    def _add_factor(self, partition: int, factor: FloatArray) -> None:
        if partition in self.factors:
            factor = compute_r_factor(np.vstack([self.factors[partition], factor]))
        self.factors[partition] = factor
