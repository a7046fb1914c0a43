"""The role of each input column."""

from dataclasses import dataclass
from typing import NamedTuple

ID_SEPARATOR = " / "  # between the parts of a composite id, in its name and in its values


class Band(NamedTuple):
    """The columns of a prediction interval or, without `lower`, of a quantile prediction."""

    level: float  # the fraction of the actual values that it should cover
    lower: str | None
    upper: str
    is_inferred: bool = False  # whether it was recognized by its column names

    @property
    def is_quantile(self) -> bool:
        """Whether it is unbounded below."""
        return self.lower is None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of its bounds."""
        return (self.upper,) if self.lower is None else (self.lower, self.upper)

    @property
    def name(self) -> str:
        """Its name in reports."""
        return f"the {100 * self.level:.10g}% {'quantile' if self.is_quantile else 'interval'}"


@dataclass(frozen=True)
class ColumnRoles:
    """Column names by role, as the table spells them."""

    actual: str
    predicted: str | None
    weight: str | None = None
    baselines: tuple[str, ...] = ()
    id_columns: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    series: str | None = None
    cutoff: str | None = None
    is_backtest: bool = False  # whether each row is a forecast of `series` at `time`
    naive_baselines: tuple[str, ...] = ()  # named as baselines, and computed rather than read
    bands: tuple[Band, ...] = ()  # quantiles and then intervals, each by ascending level
    features: tuple[str, ...] = ()  # the inputs of the model, if they are known
    shown: tuple[str, ...] = ()  # further columns that Markdown and HTML may hold

    @property
    def id(self) -> str | None:
        """The column that labels the rows. For a composite id, the source derives it."""
        return ID_SEPARATOR.join(self.id_columns) or None

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold a number in every row."""
        names = (self.actual, self.predicted, self.weight, *self.baselines, *self.band_columns)
        return [name for name in names if name]

    @property
    def band_columns(self) -> list[str]:
        """The columns that hold a bound of any band."""
        return [name for band in self.bands for name in band.columns]

    @property
    def time_columns(self) -> list[str]:
        """The columns that must hold a time in every row."""
        return [name for name in (self.time, self.cutoff) if name]

    @property
    def cluster_columns(self) -> list[str]:
        """The columns that declare which rows are correlated."""
        return [name for name in (self.group, self.time) if name]
