"""`errors_in_runs`: the error of a row is strongly correlated with that of the previous row."""

from offby.batch import Batch
from offby.results import Finding
from offby.statistics.autocorrelation import is_autocorrelated

# Most sorted tables have some autocorrelation, and the intervals allow for any. From this value,
# the previous row's error predicts a sixth of the variance, which the model could have used.
MIN_CORRELATION = 0.4


def detect_serial_errors(sample: Batch) -> Finding | None:
    """Report a strong lag-1 correlation of the errors in row order."""
    is_serial = is_autocorrelated(sample.error, sample.row_index, MIN_CORRELATION)
    return Finding("errors_in_runs", "info") if is_serial else None
