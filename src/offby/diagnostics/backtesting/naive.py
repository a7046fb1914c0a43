"""The comparison with a naive forecast, on the rows for which its value was known at the cutoff."""

from dataclasses import replace
from functools import partial

from offby.aggregation.accumulator import Accumulator, CompositeAccumulator, TransformedAccumulator
from offby.aggregation.summaries import SummaryAccumulator
from offby.backtests.backtest import Backtest
from offby.diagnostics.comparing.comparisons import PairedComparisonAccumulator, build_comparison
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.results import Comparison
from offby.metrics.summary import MetricSummary
from offby.statistics.influence import InfluenceAccumulator


class NaiveComparison:
    """Compares the model at `model_index` with the naive forecast called `name`, in two passes."""

    def __init__(
        self, name: str, backtest: Backtest, first_pass: FirstPassStatistics, model_index: int
    ) -> None:
        self.name, self._first_pass = name, first_pass
        self._select_rows = partial(
            backtest.select_naive_rows, backtest.naive_periods[name], model_index
        )
        # A naive forecast outside a metric's domain is no fault of the input.
        metrics = first_pass.selection.requested
        self._models = [SummaryAccumulator((), index, metrics) for index in (None, 0)]
        self._paired = PairedComparisonAccumulator(
            0, first_pass.selection, first_pass.roles.id, first_pass.seed
        )

    @property
    def summaries(self) -> list[MetricSummary]:
        """The summaries of the model and of the naive forecast, after the first of the passes."""
        return [model.summary for model in self._models]

    def create_summary_accumulator(self) -> Accumulator:
        """Return the accumulator of the first pass."""
        return TransformedAccumulator(self._select_rows, CompositeAccumulator(*self._models))

    def create_test_accumulator(self) -> Accumulator:
        """Return the accumulator of the second pass."""
        first_pass = self._first_pass
        self._influences = InfluenceAccumulator(
            self.summaries, first_pass.clusterings, (), first_pass.selection.compared
        )
        parts = CompositeAccumulator(self._influences, self._paired)
        return TransformedAccumulator(self._select_rows, parts)

    def build_comparison(self, alpha: float) -> Comparison:
        """Return the comparison at significance level `alpha`."""
        sums, labeler = self._influences.collect_sums(), self._first_pass.labeler
        return replace(
            build_comparison(self.name, self._paired, sums, alpha, labeler), is_naive=True
        )
