"""`suspiciously_perfect`: the fit is so close that leakage is the likeliest cause."""

from offby.metrics.scores import Scores
from offby.results import Finding

MAX_PLAUSIBLE_R2 = 0.99999


def detect_perfect_fit(scores: Scores, actual_name: str) -> Finding | None:
    """Report exact predictions, or an R² above `MAX_PLAUSIBLE_R2`."""
    if scores.mae and not scores.r2 > MAX_PLAUSIBLE_R2:
        return None
    values = {"r2": scores.r2, "is_exact": not scores.mae}
    return Finding("suspiciously_perfect", "warning", (actual_name,), values)
