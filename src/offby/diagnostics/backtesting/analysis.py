"""The accumulators that a backtest adds to the later passes, and the assembly of its result."""

from collections.abc import Sequence
from functools import cached_property
from typing import final

import numpy as np
import polars as pl

from offby.aggregation.accumulator import Accumulator, CompositeAccumulator
from offby.array_types import FloatArray, IntegerArray
from offby.backtests.backtest import Backtest
from offby.batch import HORIZON, SERIES
from offby.diagnostics.backtesting.findings import (
    INAPPLICABLE_CODES,
    SINGLE_SERIES_CODES,
    detect_off_level_series,
)
from offby.diagnostics.backtesting.naive import NaiveComparison
from offby.diagnostics.backtesting.results import BacktestResult, SeriesWins
from offby.diagnostics.backtesting.tables import IndexedSummaryAccumulator, SeriesRowAccumulator
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.results import Comparison
from offby.errors import InputError, format_option
from offby.io.column_names import find_matching_names
from offby.metrics.scaled import ScaledError
from offby.metrics.summary import MetricSummary
from offby.results import Finding
from offby.statistics.paired import ALPHA

WORST_SERIES_COUNT = 3


@final
class BacktestAnalysis:
    """Describes the evaluated model, or a leaderboard's model at `best_index`, in two passes."""

    def __init__(
        self, first_pass: FirstPassStatistics, backtest: Backtest, best_index: int | None = None
    ) -> None:
        model_index = best_index or 0
        self._first_pass, self._backtest, self._model_index = first_pass, backtest, model_index
        metrics, baseline_count = first_pass.selection.requested, len(first_pass.roles.baselines)
        # The scaled errors of one series follow from its moments.
        unscaled = [metric for metric in metrics if not isinstance(metric, ScaledError)]
        self._series = IndexedSummaryAccumulator(
            SERIES, len(backtest.labels), unscaled, baseline_count
        )
        self._horizons = IndexedSummaryAccumulator(
            HORIZON, backtest.max_horizon + 1, metrics, baseline_count
        )
        # A leaderboard that has a column such as SeasonalNaive needs no second copy of it.
        taken = set(first_pass.roles.baselines)
        if best_index is not None:
            names = backtest.naive_periods
            taken = {name for name in names if find_matching_names(name, first_pass.model_names)}
        self._naive = [
            NaiveComparison(name, backtest, first_pass, model_index)
            for name in backtest.naive_periods
            if name not in taken
        ]
        primary = first_pass.selection.primary
        self._metric = primary if isinstance(primary, ScaledError) else backtest.scales.metrics[0]

    def create_summary_accumulator(self) -> Accumulator:
        """Return the accumulator of the first of the two passes."""
        naive = (each.create_summary_accumulator() for each in self._naive)
        return CompositeAccumulator(self._series, self._horizons, *naive)

    def create_test_accumulator(self) -> Accumulator:
        """Return the accumulator of the second pass."""
        self._naive = [each for each in self._naive if each.summaries[0].moments.weight > 0]
        for name in set(self._first_pass.roles.naive_baselines) - {n.name for n in self._naive}:
            needs_season = name not in self._backtest.naive_periods
            raise InputError(
                f"The baseline {name} cannot be computed from the values known at the cutoffs. "
                f"Pass {format_option('season' if needs_season else 'history')}."
            )
        self._worst_rows = SeriesRowAccumulator(np.concatenate(self._worst_indices))
        naive = (each.create_test_accumulator() for each in self._naive)
        return CompositeAccumulator(self._worst_rows, *naive)

    def build_comparisons(self) -> tuple[Comparison, ...]:
        """Return the comparisons with the naive forecasts that could be computed."""
        return tuple(each.build_comparison(ALPHA / len(self._naive)) for each in self._naive)

    def revise_findings(self, findings: Sequence[Finding]) -> list[Finding]:
        """Remove the findings that pooling makes meaningless, and add those about one series."""
        column, labels = self._first_pass.roles.series, self._backtest.labels
        findings = [finding for finding in findings if finding.code not in INAPPLICABLE_CODES]
        if column is None or len(labels) == 1:
            return findings
        moments = self._series.summaries[self._model_index].moments
        off_level = detect_off_level_series(column, labels.to_list(), moments, self._scaled_errors)
        kept = [finding for finding in findings if finding.code not in SINGLE_SERIES_CODES]
        return [off_level, *kept] if off_level else kept

    def build_result(self) -> BacktestResult:
        """Return the result, after both passes."""
        backtest, index = self._backtest, self._model_index
        names, summaries = self._first_pass.model_names, self._first_pass.summaries
        horizon_keys = pl.int_range(self._horizons.size, eager=True).alias("horizon")
        horizons = pl.concat(self._horizons.build_tables(horizon_keys, names))
        pairs = {
            name: (summaries[index], other) for name, other in zip(names, summaries, strict=True)
        }
        del pairs[names[index]]
        wins = {name: self._count_wins(*pair) for name, pair in pairs.items()}
        wins |= {each.name: self._count_wins(*each.summaries) for each in self._naive}
        by_amount, by_scale = (self._series_tables[index][rows] for rows in self._worst_indices)
        return BacktestResult(
            model_name=names[index],
            series_count=len(backtest.labels),
            cutoff_count=len(backtest.windows.starts),
            season=backtest.season,
            has_history=backtest.has_history,
            horizons=horizons.filter(pl.col("n") > 0),
            series=pl.concat(self._series_tables),
            relative_metric=self._metric,
            worst_by_amount=by_amount,
            worst_by_scale=by_scale,
            worst_forecasts=self._worst_rows.build_table(backtest),
            wins=wins,
            short_count=backtest.scales.short_count,
            constant_count=backtest.scales.constant_count,
        )

    @cached_property
    def _series_tables(self) -> list[pl.DataFrame]:
        absolute, squared = self._backtest.scales.metrics
        labels = self._backtest.labels.alias("series")
        return [
            table.with_columns(
                (table["mae"] / pl.Series(absolute.scales)).alias(absolute.name),
                (table["rmse"] / pl.Series(squared.scales)).alias(squared.name),
            )
            for table in self._series.build_tables(labels, self._first_pass.model_names)
        ]

    @property
    def _scaled_errors(self) -> FloatArray:
        return self._series_tables[self._model_index][self._metric.name].to_numpy()

    @cached_property
    def _worst_indices(self) -> list[IntegerArray]:
        """The worst series by total absolute error, and by scaled error."""
        moments = self._series.summaries[self._model_index].moments
        orders = (
            np.argsort(-errors, kind="stable")[: min(WORST_SERIES_COUNT, np.isfinite(errors).sum())]
            for errors in (moments.mae * moments.weight, self._scaled_errors)
        )
        return list(orders)

    def _count_wins(self, summary: MetricSummary, other: MetricSummary) -> SeriesWins:
        losses, other_losses = (each.states[self._metric.name].losses for each in (summary, other))
        differs = ~np.isclose(losses, other_losses, rtol=1e-12, atol=0)
        won, lost = (differs & (losses < other_losses)), (differs & (losses > other_losses))
        return SeriesWins(int(won.sum()), int(lost.sum()), len(losses))
