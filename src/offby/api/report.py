"""The result of `evaluate`, with its text, Markdown, JSON, HTML, chart and table outputs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from offby.api.rendering import RenderedResult
from offby.diagnostics.coverage.results import BandScores, CoverageEvaluation
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.reference.results import Change
from offby.diagnostics.results import Comparison, ErrorDistribution, Evaluation, Period, WorstRow
from offby.errors import InputError
from offby.metrics.scores import Scores
from offby.reporting.document import Block
from offby.reporting.html.subject import PageSubject, ReportSubject
from offby.reporting.outlines.evaluation import outline_evaluation
from offby.reporting.sentences.attach import attach_evaluation_text
from offby.reporting.sentences.notes import format_note
from offby.reporting.serialization.reports import serialize_evaluation
from offby.reporting.tables import (
    build_groups_table,
    build_leads_table,
    build_worst_table,
    require_backtest,
)
from offby.results import Finding, Interval
from offby.slices.results import Lead, Search


class Report(RenderedResult):
    """The result of `evaluate`. It prints as text, and displays as a summary in a notebook."""

    def __init__(
        self,
        evaluation: Evaluation,
        input_paths: Sequence[Path] = (),
        reevaluate: Callable[[MetricSelection], Evaluation] | None = None,
    ) -> None:
        self.evaluation = attach_evaluation_text(evaluation)
        self.input_paths = tuple(input_paths)  # protected from being overwritten by an output
        self.reevaluate = reevaluate  # reads the rows again, for a gate on other metrics

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"reevaluate": None}  # it references the input

    @property
    def verdict(self) -> str:
        """The headline."""
        return self.evaluation.verdict

    @property
    def scores(self) -> Scores:
        """The scores of all rows."""
        return self.evaluation.scores

    @property
    def primary_metric(self) -> str:
        """The name of the metric that decides verdicts first."""
        return self.evaluation.selection.primary.name

    @property
    def intervals(self) -> Mapping[str, Interval]:
        """The 95% confidence interval of each metric, by name."""
        return self.evaluation.intervals

    @property
    def unit(self) -> str:
        """What the intervals count as one observation: rows, groups or blocks."""
        return self.evaluation.unit

    @property
    def rests_on(self) -> int:
        """The number of outliers that make the RMSE interval unreliable, or 0."""
        return self.evaluation.rests_on

    @property
    def mean(self) -> float:
        """The mean of the actual values."""
        return self.evaluation.mean

    @property
    def baseline(self) -> Scores:
        """The scores of predicting `mean` for every row."""
        return self.evaluation.baseline

    @property
    def misses(self) -> ErrorDistribution:
        """Quantiles of the absolute error, MAPE and WAPE."""
        return self.evaluation.misses

    @property
    def worst(self) -> tuple[WorstRow, ...]:
        """The rows with the largest loss, in descending order."""
        return self.evaluation.worst

    @property
    def scores_without_worst(self) -> Scores:
        """The scores of all rows except `worst`."""
        return self.evaluation.scores_without_worst

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The detected problems, most important first."""
        return self.evaluation.findings

    @property
    def leads(self) -> tuple[Lead, ...]:
        """The patterns in the errors, most important first."""
        return self.evaluation.leads

    @property
    def search(self) -> Search | None:
        """The columns that the lead search covered, or None if it did not run."""
        return self.evaluation.search

    @property
    def change(self) -> Change | None:
        """The change from the reference rows, or None if there are none."""
        return self.evaluation.change

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        """The paired comparison with each baseline model."""
        return self.evaluation.comparisons

    @property
    def groups(self) -> pl.DataFrame | None:
        """A table with one row for each ``by`` group, or None."""
        return self.evaluation.groups

    @property
    def periods(self) -> tuple[Period, ...]:
        """The scores in consecutive ranges of ``time``."""
        return self.evaluation.periods

    @property
    def coverage(self) -> CoverageEvaluation | None:
        """The analysis of the quantiles and prediction intervals, if there are any."""
        return self.evaluation.coverage

    @property
    def quantiles(self) -> tuple[BandScores, ...]:
        """The scores of each quantile prediction, by ascending level."""
        return self.coverage.quantiles if self.coverage else ()

    @property
    def prediction_intervals(self) -> tuple[BandScores, ...]:
        """The scores of each prediction interval, by ascending level."""
        return self.coverage.prediction_intervals if self.coverage else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader skipped or assumed."""
        return tuple(map(format_note, self.evaluation.notes))

    def to_dict(self) -> dict[str, Any]:
        """Return the report as strict JSON values, with None for an undefined number."""
        return serialize_evaluation(self.evaluation)

    def worst_table(self) -> pl.DataFrame:
        """Return one row for each of `worst`, with its other columns in their own types."""
        return build_worst_table(self.evaluation)

    def leads_table(self) -> pl.DataFrame:
        """Return one row for each of `leads`."""
        return build_leads_table(self.evaluation)

    def calibration_table(self) -> pl.DataFrame:
        """Return the mean prediction, actual value and error in each decile of the prediction.

        A decile has the `n` rows with ``low <= predicted < high``. A null bound is unlimited.
        """
        return self.evaluation.calibration.clone()

    def horizons_table(self) -> pl.DataFrame:
        """Return the scores of every model at each horizon of a backtest."""
        return require_backtest(self.evaluation.backtest).horizons.clone()

    def series_table(self) -> pl.DataFrame:
        """Return the scores of every model in each series of a backtest."""
        return require_backtest(self.evaluation.backtest).series.clone()

    def groups_table(self) -> pl.DataFrame:
        """Return the scores, intervals, baseline models and best model of every ``by`` group.

        Raises
        ------
        InputError
            If `evaluate` was called without ``by``.
        """
        if (grouping := self.evaluation.grouping) is None:
            raise InputError("This report has no groups. Pass by= to evaluate.")
        return build_groups_table(grouping.breakdown, grouping.table)

    def _build_outline(self) -> list[Block]:
        return outline_evaluation(self.evaluation)

    def _get_page_subject(self) -> PageSubject:
        return ReportSubject(self.evaluation)

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.input_paths
