"""Scorers for scikit-learn's ``scoring=``. They import scikit-learn only when it is in use."""

from typing import Any

from offby.api.metrics import average_outputs, compute_metric, summarize_outputs
from offby.errors import InputError
from offby.metrics.base import Metric
from offby.metrics.registry import DEFAULT_METRICS, MAE, resolve_metrics


class _ScoreFunction:
    """A metric as the picklable ``score_func`` of a scikit-learn scorer."""

    def __init__(self, metric: Metric) -> None:
        self.metric, self.__name__ = metric, metric.name

    def __call__(self, y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
        value = float(compute_metric(self.metric, y_true, y_pred, sample_weight))
        return abs(value) if self.metric.direction == "zero" else value


def make_scorer(metric: str | Metric) -> Any:
    """Return a scikit-learn scorer, for ``cross_val_score``, ``GridSearchCV`` and the like.

    A higher score is better, so a loss is negated, and bias becomes −|bias|. Under metadata
    routing, the scorer requests ``sample_weight``.

    Parameters
    ----------
    metric
        A metric name, or the result of `make_metric`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, sample_weight=None)``.

    Raises
    ------
    InputError
        If `metric` does not specify exactly one metric.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[0], [0]], [2, 6]
    >>> make_scorer("wape")(DummyRegressor().fit(X, y), X, y)
    -0.5
    """
    import sklearn.metrics

    if len(metrics := resolve_metrics(metric)) != 1:
        raise InputError(f"metric must be one metric, not {metric!r}. Make one scorer for each.")
    result = sklearn.metrics.make_scorer(
        _ScoreFunction(metrics[0]), greater_is_better=metrics[0].direction == "maximize"
    )
    with sklearn.config_context(enable_metadata_routing=True):
        return result.set_score_request(sample_weight=True)


class _DefaultScorer:
    """The four scores from one ``predict`` call, for scikit-learn's ``scoring=``.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[0], [0]], [1, 5]
    >>> scorer(DummyRegressor().fit(X, y), X, y)
    {'neg_mae': -2.0, 'neg_mse': -4.0, 'neg_rmse': -2.0, 'r2': 0.0}
    """

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None
    ) -> dict[str, float]:
        summaries = summarize_outputs(MAE, y, estimator.predict(X), sample_weight)
        scores = {}
        for metric in DEFAULT_METRICS:
            value = average_outputs(metric, summaries, "uniform_average")
            if metric.direction == "maximize":
                scores[metric.name] = value
            else:
                scores[f"neg_{metric.name}"] = -value
        return scores

    def get_metadata_routing(self) -> Any:
        """Request ``sample_weight``, which metadata routing does not pass to a plain function."""
        return make_scorer(MAE).get_metadata_routing()


scorer = _DefaultScorer()
