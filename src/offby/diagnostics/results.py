"""The result types of an evaluation. Text fields are empty until `reporting` fills them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from offby.array_types import FloatArray
from offby.diagnostics.backtesting.results import BacktestResult
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.diagnostics.reference.results import Change
from offby.diagnostics.scorecard import Scorecard
from offby.diagnostics.worst_cells import WorstCells
from offby.metrics.moments import Moments
from offby.metrics.scores import Scores
from offby.results import Interval, ScoredRow
from offby.slices.results import Lead, Search
from offby.statistics.clustering import ClusterAssignment
from offby.statistics.paired import MetricChange, Verdict
from offby.statistics.standard_errors import InfluenceSums

if TYPE_CHECKING:
    from offby.diagnostics.breakdowns.breakdown import Breakdown
    from offby.diagnostics.breakdowns.grouping import Grouping


@dataclass(frozen=True)
class WorstRow(ScoredRow):
    """One of the rows with the largest contribution to the squared error."""

    weight: float
    share_absolute: float
    share_squared: float
    scores_without: Scores
    columns: Mapping[str, str | None]


@dataclass(frozen=True)
class LostRow(ScoredRow):
    """A row on which a baseline model has the smaller absolute error, by `extra_miss`."""

    rival_predicted: float
    extra_miss: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A paired comparison with one baseline model. A change is model minus baseline."""

    against: str
    verdict: Verdict
    text: str = ""
    scores: Scores  # of the baseline model
    changes: tuple[MetricChange, ...]  # in the deciding metrics, starting with the primary one
    mae_change: float
    interval: Interval
    rmse_change: float
    rmse_interval: Interval
    share_won: float
    share_lost: float
    testable: bool  # whether there are enough independent clusters for a verdict
    rows_needed: int | None
    lost: tuple[LostRow, ...]
    worse_segments: tuple[Lead, ...]
    is_naive: bool = False  # whether offby computed the baseline, perhaps for only some rows


@dataclass(frozen=True)
class Period:
    """A time range, with the scores of the model and the MAE of each baseline model."""

    start: str
    end: str
    scores: Scores
    rival_mae: tuple[float, ...]

    @property
    def label(self) -> str:
        """The range as an axis label."""
        return self.start if self.start == self.end else f"{self.start} to {self.end}"


@dataclass(frozen=True)
class ErrorDistribution:
    """Quantiles of the absolute error, and relative errors as fractions (NaN if undefined)."""

    median: float
    p90: float
    estimated: bool  # whether the quantiles come from a sample
    mape: float
    wape: float


@dataclass(frozen=True)
class PlotData:
    """The input of the charts: labeled points, worst first, and a histogram of the errors."""

    ids: tuple[str, ...]
    actual: FloatArray
    predicted: FloatArray
    bin_edges: FloatArray
    bin_counts: FloatArray
    histogram_row_count: int
    out_of_range_count: int  # histogram rows outside `bin_edges`
    remainder: Moments  # of all rows except `Evaluation.worst`


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Scorecard):
    """The complete analysis of one set of predictions."""

    intervals: Mapping[str, Interval]
    clusterings: tuple[ClusterAssignment, ...]  # empty if rows are independent
    unit: str = ""  # `clusterings` as text
    rests_on: int  # the number of outliers that make the RMSE interval unreliable, or 0
    baseline: Scores  # of predicting `mean` for every row
    mean: float
    misses: ErrorDistribution
    worst: tuple[WorstRow, ...]
    worst_cells: WorstCells
    scores_without_worst: Scores
    leads: tuple[Lead, ...]
    search: Search | None
    comparisons: tuple[Comparison, ...]
    influence_sums: InfluenceSums
    grouping: "Grouping | None"
    periods: tuple[Period, ...]
    change: Change | None
    period_breakdown: "Breakdown | None"
    calibration: pl.DataFrame
    plot_data: PlotData
    backtest: BacktestResult | None = None
    coverage: CoverageEvaluation | None = None
