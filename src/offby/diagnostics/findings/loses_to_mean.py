"""`loses_to_mean`: R² is negative."""

from offby.diagnostics.mean_baseline import is_worse_than_mean
from offby.metrics.scores import Scores
from offby.results import Finding


def detect_loss_to_mean(scores: Scores, mean_baseline: Scores) -> Finding | None:
    """Report a model whose RMSE exceeds that of predicting the mean."""
    if not is_worse_than_mean(scores):
        return None
    values = {"rmse": scores.rmse, "baseline_rmse": mean_baseline.rmse}
    return Finding("loses_to_mean", "error", values=values)
