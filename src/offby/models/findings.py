"""Findings about the fit itself, as opposed to its predictions."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from offby.aggregation.hashing import hash_integers, hash_rows
from offby.batch import ACTUAL, Batch
from offby.diagnostics.results import Evaluation
from offby.io.parsing.labels import convert_to_text
from offby.io.parsing.views import ParsedFrame
from offby.metrics.scores import Scores
from offby.models.encoding.features import Feature
from offby.models.linear.basis import find_correlated_terms
from offby.models.linear.training import LinearFit
from offby.models.validation import PARTITION
from offby.results import Finding
from offby.slices.results import Lead
from offby.statistics.leakage import find_leaks

_MIN_ROWS_PER_COEFFICIENT = 5
_MIN_CORRELATION_ROWS = 4  # fewer points are often collinear by coincidence
# Test error over training error. MAE must rise too, so that one test outlier is not overfitting.
_OVERFIT_RMSE_RATIO, _OVERFIT_MAE_RATIO = 1.5, 1.25
_CERTAIN_OVERFIT_RMSE_RATIO = 2.5  # needs no support from the confidence interval
_ROUNDING_ERROR_RATIO = 1e-9  # relative to the standard deviation of the target
_MIN_DUPLICATE_FRACTION = 0.01  # fewer duplicates barely change the scores


def detect_feature_leaks(
    features: Sequence[Feature], sample: Batch, target: str
) -> Iterator[Finding]:
    """Yield the numeric features that determine the target."""
    parsed = ParsedFrame(sample.frame)
    columns = {
        feature.name: feature.extract_values(parsed).to_numpy()
        for feature in features
        if feature.kind == "number"
    }
    for leak in find_leaks(sample.actual, columns, target):
        yield Finding("feature_leak", "error", leak.columns, {"leak": leak})


def detect_overfitting(train: Scores, evaluation: Evaluation) -> Iterator[Finding]:
    """Yield a finding if the test error is clearly larger than the training error."""
    test = evaluation.scores
    is_significant = (
        evaluation.intervals["rmse"].low > train.rmse
        or test.rmse > _CERTAIN_OVERFIT_RMSE_RATIO * train.rmse
    )
    is_large = (
        test.rmse > _OVERFIT_RMSE_RATIO * train.rmse and test.mae > _OVERFIT_MAE_RATIO * train.mae
    )
    if is_significant and is_large and test.rmse > _ROUNDING_ERROR_RATIO * evaluation.baseline.rmse:
        yield Finding("overfit", "warning", (), {"train_rmse": train.rmse, "test_rmse": test.rmse})


def detect_constant_features(fit: LinearFit) -> Iterator[Finding]:
    """Yield the features that are constant in the training rows of any model."""
    design = fit.model.design
    for index, feature in enumerate(fit.model.features):
        is_constant = [
            basis.dependencies.get(index) == () and index not in design.column_terms[basis.columns]
            for basis in fit.bases
        ]
        if any(is_constant):
            fold_count = None if is_constant[-1] else sum(is_constant)
            values = {"feature": feature.name, "fold_count": fold_count}
            yield Finding("constant_feature", "warning", (feature.column,), values)


def detect_duplicate_features(fit: LinearFit, row_count: int) -> Iterator[Finding]:
    """Yield the features that other features determine, exactly or nearly."""
    features, dependencies = fit.model.features, fit.bases[-1].dependencies

    def create_finding(indices: Sequence[int], *, is_exact: bool) -> Finding:
        name, *sources = (features[index].name for index in indices)
        columns = tuple(dict.fromkeys(features[index].column for index in indices))
        values = {"feature": name, "sources": tuple(sources), "is_exact": is_exact}
        return Finding("duplicate_features", "warning", columns, values)

    for index, sources in dependencies.items():
        if sources:
            yield create_finding([index, *sources], is_exact=True)
    if row_count >= _MIN_CORRELATION_ROWS:
        for first, second in find_correlated_terms(fit.model.design, fit.factor):
            if first not in dependencies and second not in dependencies:
                yield create_finding([second, first], is_exact=False)


def detect_small_training_set(train: Scores, fit: LinearFit) -> Iterator[Finding]:
    """Yield a finding if there are too few training rows per coefficient."""
    coefficient_count = len(fit.bases[-1].columns)
    if train.n < _MIN_ROWS_PER_COEFFICIENT * coefficient_count:
        values = {"row_count": train.n, "coefficient_count": coefficient_count}
        yield Finding("too_few_training_rows", "warning", (), values)


def detect_repeated_rows(
    records: Batch, feature_columns: Sequence[str], other_columns: Sequence[str]
) -> Iterator[Finding]:
    """Yield a finding if equal rows are in different partitions more often than by coincidence."""
    frame = records.frame
    # Duplicates need not share an identifier.
    names = [
        name
        for name in dict.fromkeys([*feature_columns, *other_columns])
        if name in feature_columns or not (frame[name].dtype.is_nested() or _is_unique(frame[name]))
    ]
    columns = [
        convert_to_text(column) if column.dtype == pl.Object else column
        for column in frame.select(*names, ACTUAL)
    ]

    def count_split_duplicates(keys: list[pl.Series]) -> int:
        keyed = pl.DataFrame({"record": hash_rows(keys), "partition": frame[PARTITION]})
        return int(keyed.select((pl.col("partition").n_unique().over("record") > 1).sum()).item())

    if not (count := count_split_duplicates(columns)):
        return
    expected = count_split_duplicates(
        [_shuffle_within_bins(column, seed) for seed, column in enumerate(columns)]
    )
    fraction = count / len(records)
    if count > 3 * expected + 3 * np.sqrt(expected) and fraction >= _MIN_DUPLICATE_FRACTION:
        yield Finding("repeated_rows", "warning", (), {"fraction": fraction})


def _shuffle_within_bins(cells: pl.Series, seed: int) -> pl.Series:
    """Permute cells within √n quantile bins.

    This separates duplicates, but keeps the dependence between columns, which makes distinct rows
    coincide far more often than independent columns would.
    """
    ranks = cells.rank("min").fill_null(0).to_numpy()
    bins = ranks // math.isqrt(len(cells))
    random_order = np.lexsort([hash_integers(np.arange(len(cells)), seed, "bins"), bins])
    indices = np.empty(len(cells), dtype=np.intp)
    indices[np.argsort(bins, kind="stable")] = random_order
    return cells.gather(indices)


def _is_unique(cells: pl.Series) -> bool:
    return not cells.dtype.is_float() and cells.n_unique() == len(cells)


def detect_nonlinearity(
    leads: Sequence[Lead], features: Sequence[Feature], target: str, *, log_target: bool
) -> Iterator[Finding]:
    """Yield a finding for each lead whose columns are all features already."""
    by_column = {feature.column: feature for feature in features}
    for lead in leads:
        # A linear trend along a feature is only estimation error in its slope.
        is_shape = lead.kind not in ("scatter", "trend") and not lead.corruption
        if not is_shape or not by_column.keys() >= set(lead.columns):
            continue
        if len(lead.columns) > 1 or not by_column[lead.columns[0]].is_categorical:
            derived_feature = lead.features[0] if lead.features[0] != lead.columns[0] else None
            values = {"target": target, "log_target": log_target, "feature": derived_feature}
            yield Finding("not_a_straight_line", "warning", lead.columns, values)
