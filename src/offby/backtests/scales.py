"""The scale of each series, which makes its errors comparable with those of the others."""

from typing import NamedTuple

import numpy as np

from offby.array_types import IntegerArray
from offby.backtests.observations import Observations
from offby.metrics.registry import MASE, RMSSE, SCALED_MAE, SCALED_RMSE
from offby.metrics.scaled import ScaledError


class SeriesScales(NamedTuple):
    """The scale-free counterparts of MAE and RMSE, and the numbers of series that they exclude."""

    metrics: tuple[ScaledError, ScaledError]
    short_count: int = 0
    constant_count: int = 0


def compute_history_scales(
    history: Observations, lag: int, last_steps: IntegerArray
) -> SeriesScales:
    """Scale by the changes over `lag` steps up to `last_steps`, which gives MASE and RMSSE."""
    absolute, squared = history.compute_mean_changes(lag, last_steps)
    is_defined = absolute > 0
    return SeriesScales(
        metrics=(
            MASE.bind_scales(np.where(is_defined, absolute, np.nan)),
            RMSSE.bind_scales(np.where(is_defined, squared, np.nan)),
        ),
        short_count=int(np.isnan(absolute).sum()),
        constant_count=int((absolute == 0).sum()),
    )


def compute_backtest_scales(observations: Observations, lag: int) -> SeriesScales:
    """Scale by the backtest's own changes. A series without any takes the median scale."""
    absolute, squared = (
        np.where(
            scales > 0, scales, np.median(scales[scales > 0]) if (scales > 0).any() else np.nan
        )
        for scales in observations.compute_mean_changes(lag, observations.ranges.last_steps)
    )
    return SeriesScales((SCALED_MAE.bind_scales(absolute), SCALED_RMSE.bind_scales(squared)))
