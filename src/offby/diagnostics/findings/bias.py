"""`bias`: the mean error is both significant and material."""

from offby.metrics.scores import Scores
from offby.results import Finding

# Removing a bias of this fraction of the RMSE reduces the squared error by 4%.
MIN_BIAS_TO_RMSE = 0.2


def detect_bias(scores: Scores, margin_of_error: float) -> Finding | None:
    """Report a bias that exceeds `margin_of_error`, with its share of the squared error."""
    magnitude = abs(scores.bias)
    if not (magnitude >= MIN_BIAS_TO_RMSE * scores.rmse and magnitude > margin_of_error):
        return None
    share = (scores.bias / scores.rmse) ** 2
    return Finding("bias", "warning", values={"bias": scores.bias, "share": share})
