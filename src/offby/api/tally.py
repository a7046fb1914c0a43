"""Scores that accumulate over batches."""

from copy import copy
from typing import Any

from offby.errors import InputError
from offby.io.array_summary import summarize_arrays
from offby.io.validation import parse_missing_policy
from offby.metrics.registry import MetricSpecs, resolve_metrics
from offby.metrics.scores import Scores, compute_scores, require_rows
from offby.metrics.summary import MetricSummary


class Tally:
    """Running scores, for training loops and workers. Tallies can be added and pickled.

    Parameters
    ----------
    metrics, missing
        As in `score`.

    Examples
    --------
    >>> first, second = Tally().update([1, 2], [2, 1]), Tally().update([11, 12], [12, 11])
    >>> first.scores().r2, round((first + second).scores().r2, 4)
    (-3.0, 0.9604)
    """

    def __init__(self, *, metrics: MetricSpecs = (), missing: str = "raise") -> None:
        self._metrics = resolve_metrics(metrics)
        self._drop_missing = parse_missing_policy(missing)
        self._summary, self._dropped_count = MetricSummary(), 0

    def update(self, actual: Any, predicted: Any, *, sample_weight: Any = None) -> "Tally":
        """Add a batch of rows.

        Parameters
        ----------
        actual, predicted, sample_weight
            Arrays with one value for each row.

        Returns
        -------
        Tally
            This object.

        Raises
        ------
        InputError
            If the batch is invalid. The tally is then unchanged.
        """
        summary, dropped_count = summarize_arrays(
            self._metrics, actual, predicted, sample_weight, drop_missing=self._drop_missing
        )
        self._summary = self._summary.merge(summary)
        self._dropped_count += dropped_count
        return self

    def scores(self) -> Scores:
        """Return the scores of all rows so far, or raise `InputError` if there are none."""
        require_rows(self._summary.moments, self._dropped_count)
        return compute_scores(self._summary, self._dropped_count, self._metrics)

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        if self._metrics != other._metrics:
            raise InputError("The tallies have different metrics. Create them with equal metrics=.")
        missing = "drop" if self._drop_missing and other._drop_missing else "raise"
        total = Tally(metrics=self._metrics, missing=missing)
        total._summary = self._summary.merge(other._summary)
        total._dropped_count = self._dropped_count + other._dropped_count
        return total

    def __radd__(self, other: object) -> "Tally":
        """Support `sum`, whose initial value is 0."""
        return copy(self) if other == 0 else NotImplemented
