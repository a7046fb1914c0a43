"""Train every linear model of a split from one pass over the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

import numpy as np
from threadpoolctl import ThreadpoolController

from offby.aggregation.accumulator import SumAccumulator
from offby.aggregation.qr import QRAccumulator, compute_r_factor
from offby.array_types import FloatArray
from offby.batch import Batch
from offby.errors import InputError
from offby.models.linear.basis import Basis, select_basis
from offby.models.linear.factorization import iter_reduced_matrices
from offby.models.linear.least_absolute import solve_least_absolute
from offby.models.linear.least_squares import refine_least_squares, solve_least_squares
from offby.models.linear.model import LinearModel
from offby.models.splits import FINAL_MODEL, CrossValidationSplit
from offby.models.training_data import TrainingData

_MAX_REFINED_CELLS = 50_000  # extended precision costs about a millisecond at this size


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The models of a split, the basis of each, and the final model's R factor."""

    model: LinearModel
    bases: list[Basis]
    factor: FloatArray


@cache
def _get_thread_controller() -> ThreadpoolController:
    return ThreadpoolController()  # scans the loaded libraries, which takes milliseconds


def train_linear_models(data: TrainingData, split: CrossValidationSplit, loss: str) -> LinearFit:
    """Train a model for each test partition, and then the final model."""
    # Batches run in parallel already, and idle BLAS threads spin between these short calls.
    with _get_thread_controller().limit(limits=1, user_api="blas"):
        return _train_models(data, split, loss)


def _train_models(data: TrainingData, split: CrossValidationSplit, loss: str) -> LinearFit:
    design, parameters, bases = data.design, [], []
    for model_index, factor in _iter_training_factors(_factor_partitions(data, split), split):
        if not factor[0, 0]:
            raise InputError("A fold has no training rows of positive weight. Use fewer folds.")
        basis = select_basis(design, factor)
        coefficients = np.zeros(design.column_count)
        coefficients[basis.columns] = _solve_model(data, split, model_index, factor, basis, loss)
        coefficients[0] += data.target.center
        parameters.append(
            design.expand_coefficients(coefficients, basis.column_sums, basis.is_nonzero)
        )
        bases.append(basis)
    is_observed = np.zeros((len(bases), design.parameter_count), dtype=bool)
    is_observed[:, design.column_parameters] = [basis.is_nonzero for basis in bases]
    model = LinearModel(
        data.target.name, design, np.array(parameters), is_observed, data.target.is_logarithmic
    )
    # exp() maps the median of the logarithms to the median, but not their mean to the mean.
    if model.log_target and loss == "squared":
        model = _apply_smearing(model, data, split)
    return LinearFit(model, bases, factor)


def _factor_partitions(data: TrainingData, split: CrossValidationSplit) -> list[FloatArray]:
    """Return each partition's R factor, with the target as the last column."""
    design, target = data.design, data.target

    def make_matrices(batch: Batch) -> Iterator[tuple[int, FloatArray]]:
        encoded, y = design.encode_batch(batch), target.transform_target(batch)
        return iter_reduced_matrices(
            design, encoded, y, batch.weight, split.assign_partitions(batch)
        )

    accumulator = QRAccumulator(make_matrices)
    data.source.accumulate(accumulator, data.columns)
    empty = np.zeros((1, design.column_count + 1))
    return [accumulator.factors.get(index, empty) for index in range(split.partition_count)]


def _iter_training_factors(
    factors: list[FloatArray], split: CrossValidationSplit
) -> Iterator[tuple[int, FloatArray]]:
    """Yield each model's index and the factor of its training rows, the final model last."""

    def merge_factors(first: FloatArray, second: FloatArray) -> FloatArray:
        return compute_r_factor(np.vstack([first, second]))

    prefixes = list(accumulate(factors, merge_factors))
    if split.kind == "k_fold":
        empty = np.zeros_like(factors[0][:1])
        suffixes = list(accumulate(factors[:0:-1], merge_factors))[::-1]
        yield from enumerate(map(merge_factors, [empty, *prefixes[:-1]], [*suffixes, empty]))
    elif split.kind == "forward":
        yield from enumerate(prefixes[:-1])
    yield FINAL_MODEL, prefixes[0 if split.kind == "holdout" else -1]


def _solve_model(
    data: TrainingData,
    split: CrossValidationSplit,
    model_index: int,
    factor: FloatArray,
    basis: Basis,
    loss: str,
) -> FloatArray:
    coefficients, reduced_factor = solve_least_squares(factor, basis.columns)
    sample, design = data.sample, data.design
    is_small = data.is_sample_complete and len(sample) * len(basis.columns) <= _MAX_REFINED_CELLS
    if loss == "squared" and not (is_small and model_index == FINAL_MODEL):
        return coefficients
    rows = np.flatnonzero(split.mask_training_rows(sample, model_index))
    x = design.build_matrix(design.encode_batch(sample), rows)[:, basis.columns]
    y = data.target.transform_target(sample)[rows]
    if loss == "absolute":
        return solve_least_absolute(x, y, sample.weights[rows], reduced_factor)
    return refine_least_squares(x, y, sample.weights[rows], coefficients, reduced_factor)


def _apply_smearing(
    model: LinearModel, data: TrainingData, split: CrossValidationSplit
) -> LinearModel:
    """Scale each model by the mean of actual / predicted on its training rows (Duan 1983)."""
    model_indices = [*range(len(model.parameters) - 1), FINAL_MODEL]

    def sum_ratios(batch: Batch) -> FloatArray:
        partitions, sums = split.assign_partitions(batch), []
        for index in model_indices:
            mask = split.mask_training_partitions(index)[partitions]
            ratios = batch.actual[mask] / model.predict(batch, index)[mask]
            sums.append([(batch.weights[mask] * ratios).sum(), batch.weights[mask].sum()])
        return np.array(sums)

    accumulator = SumAccumulator(sum_ratios)
    data.source.accumulate(accumulator, data.columns)
    parameters = model.parameters.copy()
    parameters[:, 0] += np.log(accumulator.total[:, 0] / accumulator.total[:, 1])
    return replace(model, parameters=parameters)
