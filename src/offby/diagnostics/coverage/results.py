"""The results of evaluating bands. Text fields are empty until `reporting` fills them."""

from dataclasses import dataclass

from offby.results import Finding, Interval, Note
from offby.roles import Band, ColumnRoles
from offby.slices.predicates import Predicate


@dataclass(frozen=True, kw_only=True)
class BandScores:
    """The scores of a quantile prediction or a prediction interval on one set of rows.

    Attributes
    ----------
    coverage, interval
        The fraction of actual values inside the band or on a bound, and its 95% interval.
    tie_fraction
        The fraction on a bound. With discrete values, a correct band may cover this much too often.
    loss
        The pinball loss of a quantile, or the interval score of an interval.
    mean_width
        NaN for a quantile.
    is_miscalibrated
        Whether `coverage` differs from `level` both significantly and materially.
    fails_gate
        The same, without any dependence that was inferred from the row order.
    """

    band: Band
    coverage: float
    interval: Interval
    tie_fraction: float
    loss: float
    mean_width: float
    is_miscalibrated: bool
    fails_gate: bool

    @property
    def level(self) -> float:
        """The nominal coverage."""
        return self.band.level

    @property
    def pinball(self) -> float:
        """The pinball loss of a quantile."""
        return self.loss

    @property
    def interval_score(self) -> float:
        """The width of an interval, plus 2 / (1 − `level`) times the distance of a miss."""
        return self.loss


@dataclass(frozen=True)
class CoverageRow:
    """The scores of every band on all rows, on one group or at one horizon."""

    key: str | int | None
    row_count: int
    bands: tuple[BandScores, ...]


@dataclass(frozen=True, kw_only=True)
class CoverageLead:
    """Rows in which the coverage of `band` differs from its level and from that of other rows."""

    band: Band
    predicate: Predicate
    row_count: int
    coverage: float
    interval: Interval
    other_coverage: float
    where: str = ""
    text: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `predicate` reads."""
        return self.predicate.columns


@dataclass(frozen=True, kw_only=True)
class CoverageEvaluation:
    """The complete analysis of the bands of one model."""

    roles: ColumnRoles
    verdict: str = ""
    overall: CoverageRow
    groups: tuple[CoverageRow, ...]
    horizons: tuple[CoverageRow, ...]
    findings: tuple[Finding, ...]
    leads: tuple[CoverageLead, ...]
    dropped_count: int
    emptied_labels: tuple[str, ...]  # of the groups whose rows were all dropped
    notes: tuple[Note, ...]

    @property
    def quantiles(self) -> tuple[BandScores, ...]:
        """The overall scores of the quantile predictions, by ascending level."""
        return tuple(scores for scores in self.overall.bands if scores.band.is_quantile)

    @property
    def prediction_intervals(self) -> tuple[BandScores, ...]:
        """The overall scores of the prediction intervals, by ascending level."""
        return tuple(scores for scores in self.overall.bands if not scores.band.is_quantile)
