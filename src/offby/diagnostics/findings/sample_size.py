"""`too_few_rows`: the effective sample is too small to evaluate a model."""

from offby.results import Finding

MIN_ROW_COUNT = 30
MIN_CLUSTER_COUNT = 5


def detect_small_sample(
    row_count: int, effective_row_count: float, effective_cluster_count: float
) -> Finding | None:
    """Report too few rows: in number, after weighting (Kish), or after clustering."""
    if row_count < MIN_ROW_COUNT:
        cause, count = "rows", row_count
    elif effective_row_count < min(MIN_ROW_COUNT, row_count / 2):
        cause, count = "weights", round(effective_row_count)
    elif effective_cluster_count < MIN_CLUSTER_COUNT:
        cause, count = "clusters", round(effective_cluster_count)
    else:
        return None
    return Finding("too_few_rows", "warning", values={"cause": cause, "count": count})
