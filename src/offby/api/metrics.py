"""Single metrics of arrays, with scikit-learn's signatures, and custom metrics."""

from typing import Any

import numpy as np

from offby.api.outputs import map_outputs
from offby.errors import InputError, emit_warning
from offby.formatting import format_count
from offby.io.array_summary import summarize_arrays
from offby.io.arrays import convert_to_array
from offby.io.validation import parse_missing_policy
from offby.metrics.base import Metric
from offby.metrics.custom import CustomMetric, LossFunction
from offby.metrics.registry import FAMILIES, MAE, MSE, R2, REGISTRY, RMSE
from offby.metrics.scores import require_rows
from offby.metrics.summary import MetricSummary


def mae(
    actual: Any = None,
    predicted: Any = None,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    missing: str = "raise",
    y_true: Any = None,
    y_pred: Any = None,
) -> Any:
    """Return the mean absolute error.

    Parameters
    ----------
    actual, predicted
        One value for each row, or one column for each output.
    sample_weight
        Non-negative row weights.
    multioutput
        ``"uniform_average"``, ``"raw_values"`` for an array with a score for each output,
        ``"variance_weighted"``, or a weight for each output.
    missing
        ``"raise"``, or ``"drop"`` to exclude rows with a missing value and warn of their number.
    y_true, y_pred
        scikit-learn's names for `actual` and `predicted`.

    Returns
    -------
    float or numpy.ndarray

    Raises
    ------
    InputError
        If a value is missing or not finite, or the shapes differ.

    Examples
    --------
    >>> mae([410, 600, 620, 470], [401, 625, 625, 737])
    76.5
    """
    pair = _select_pair(actual, predicted, y_true, y_pred)
    return compute_metric(MAE, *pair, sample_weight, multioutput, missing)


def mse(
    actual: Any = None,
    predicted: Any = None,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    missing: str = "raise",
    y_true: Any = None,
    y_pred: Any = None,
) -> Any:
    """Return the mean squared error. The parameters are those of `mae`.

    Examples
    --------
    >>> mse([410, 600, 620, 470], [401, 625, 625, 737])
    18005.0
    """
    pair = _select_pair(actual, predicted, y_true, y_pred)
    return compute_metric(MSE, *pair, sample_weight, multioutput, missing)


def rmse(
    actual: Any = None,
    predicted: Any = None,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    missing: str = "raise",
    y_true: Any = None,
    y_pred: Any = None,
) -> Any:
    """Return the root of the mean squared error. The parameters are those of `mae`.

    Examples
    --------
    >>> rmse([[0, 0], [0, 0]], [[3, 1], [3, 1]], multioutput="raw_values").tolist()
    [3.0, 1.0]
    """
    pair = _select_pair(actual, predicted, y_true, y_pred)
    return compute_metric(RMSE, *pair, sample_weight, multioutput, missing)


def r2(
    actual: Any = None,
    predicted: Any = None,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    missing: str = "raise",
    y_true: Any = None,
    y_pred: Any = None,
) -> Any:
    """Return R², or NaN if the actual values are constant. The parameters are those of `mae`.

    Examples
    --------
    >>> r2(y_true=[1, 2, 3], y_pred=[1, 2, 4])
    0.5
    """
    pair = _select_pair(actual, predicted, y_true, y_pred)
    return compute_metric(R2, *pair, sample_weight, multioutput, missing)


def make_metric(name: str, loss: LossFunction, *, greater_is_better: bool = False) -> Metric:
    """Define a metric as the weighted mean of a per-row loss.

    Parameters
    ----------
    name
        The name in results. It must differ from those of the built-in metrics.
    loss
        ``loss(actual, predicted)`` takes two float arrays, and returns one number for each row.
        It is called on batches, so a row's value must depend on that row alone.
    greater_is_better
        Whether higher values are better.

    Returns
    -------
    Metric
        An object for ``metrics=`` and `make_scorer`.

    Raises
    ------
    InputError
        If `name` is empty or reserved, or `loss` is not callable.

    Examples
    --------
    >>> import numpy as np, offby
    >>> cost = make_metric("cost", lambda y, p: np.where(y > p, 3 * (y - p), p - y))
    >>> offby.score([10, 10], [8, 12], metrics=[cost]).metrics
    {'cost': 4.0}
    """
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"name must be a non-empty string, not {name!r}.")
    if name.lower().partition(":")[0] in {*REGISTRY, *FAMILIES, "n"}:
        raise InputError(f"name={name!r} belongs to a built-in score. Choose another name.")
    if not callable(loss):
        raise InputError(f"loss must be a function of (actual, predicted), not {loss!r}.")
    return CustomMetric(name, loss, greater_is_better=greater_is_better)


def _select_pair(actual: Any, predicted: Any, y_true: Any, y_pred: Any) -> tuple[Any, Any]:
    if (actual is not None and y_true is not None) or (
        predicted is not None and y_pred is not None
    ):
        raise InputError("y_true is a synonym of actual, and y_pred of predicted. Pass each once.")
    return y_true if actual is None else actual, y_pred if predicted is None else predicted


def compute_metric(
    metric: Metric,
    actual: Any,
    predicted: Any,
    weight: Any,
    multioutput: Any = "uniform_average",
    missing: str = "raise",
) -> Any:
    """Return the value of `metric`, with several outputs combined as `multioutput` specifies."""
    return average_outputs(
        metric, summarize_outputs(metric, actual, predicted, weight, missing), multioutput
    )


def summarize_outputs(
    metric: Metric, actual: Any, predicted: Any, weight: Any, missing: str = "raise"
) -> list[MetricSummary]:
    """Return one summary for each output, which serves `metric` and every fused metric."""

    def summarize_output(*arrays: Any) -> MetricSummary:
        summary, dropped_count = summarize_arrays(
            [metric], *arrays, drop_missing=parse_missing_policy(missing)
        )
        require_rows(summary.moments, dropped_count)
        if dropped_count:
            emit_warning(
                f"{metric.name} dropped {format_count(dropped_count)} with a missing value."
            )
        return summary

    return list(map_outputs(summarize_output, actual, predicted, weight, has_table=False).values())


def average_outputs(metric: Metric, summaries: list[MetricSummary], multioutput: Any) -> Any:
    """Combine the values of `metric` for the outputs, as `multioutput` specifies."""
    values = [float(summary.compute_value(metric)) for summary in summaries]
    if not isinstance(multioutput, str):
        weights = convert_to_array(multioutput, "multioutput")
    elif multioutput == "uniform_average":
        return sum(values) / len(values)
    elif multioutput == "raw_values":
        return np.array(values)
    elif multioutput == "variance_weighted":
        deviations = np.array([summary.moments.standard_deviation for summary in summaries])
        weights = (deviations / deviations.max()) ** 2 if deviations.any() else deviations + 1
    else:
        raise InputError(
            'multioutput must be "uniform_average", "raw_values", "variance_weighted" or '
            f"a weight for each output, not {multioutput!r}."
        )
    is_numeric = weights.dtype.kind in "iuf" and weights.shape == (len(values),)
    if not (is_numeric and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"multioutput needs {len(values)} weights: none negative, not all zero.")
    return float(np.average(np.array(values)[weights > 0], weights=weights[weights > 0]))
