"""`r2_undefined` and `out_of_range`: the reason why a score has no value."""

import math
from collections.abc import Iterator

from offby.metrics.scores import Scores
from offby.results import Finding


def detect_undefined_scores(scores: Scores, actual_name: str) -> Iterator[Finding]:
    """Yield a finding for each score that is undefined, or that overflows or underflows."""
    if math.isnan(scores.r2):
        yield Finding("r2_undefined", "info", (actual_name,), {"row_count": scores.n})
    if math.isinf(scores.mse) or (scores.rmse and not scores.mse):
        yield Finding("out_of_range", "info", values={"metric": "mse"})
    if math.isinf(scores.r2):
        yield Finding("out_of_range", "info", values={"metric": "r2"})
