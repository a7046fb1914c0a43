"""Gates on quantile predictions and prediction intervals."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from offby.diagnostics.comparing.gates import Check
from offby.diagnostics.comparing.limits import Limit, parse_bound
from offby.diagnostics.coverage.results import BandScores, CoverageEvaluation
from offby.diagnostics.coverage.row_statistics import BandStatistic
from offby.errors import InputError, format_option
from offby.roles import Band

_T = TypeVar("_T")
_LABELS = {
    "coverage": "Coverage",
    "coverage_error": "Coverage error",
    "pinball": "Pinball loss",
    "interval_score": "Interval score",
    "mean_width": "Mean width",
}


@dataclass(frozen=True, repr=False)
class CoverageGateResult:
    """All checks of bands that have no point prediction."""

    checks: tuple[Check, ...]
    coverage: CoverageEvaluation

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)


def separate_band_limits(
    limits: Mapping[str, _T], *, has_quantiles: bool
) -> tuple[dict[str, _T], dict[str, _T]]:
    """Return the limits on a point prediction, and those on bands, such as ``min_coverage:0.8``."""
    point_limits: dict[str, _T] = {}
    band_limits: dict[str, _T] = {}
    for keyword, bound in limits.items():
        side, _, name = keyword.partition(":")[0].partition("_")
        is_band = (
            side in ("min", "max") and name in _LABELS and (name != "pinball" or has_quantiles)
        )
        if bound is not None:
            (band_limits if is_band else point_limits)[keyword] = bound
    return point_limits, band_limits


def check_bands(
    coverage: CoverageEvaluation | None, limits: Mapping[str, object], *, is_default: bool
) -> list[Check]:
    """Apply `limits` overall and in each group or, if `is_default`, require calibration."""
    if coverage is None:
        if limits:
            raise _create_no_band_error(next(iter(limits)))
        return []
    checks = list(_check_calibration(coverage) if is_default else _check_limits(coverage, limits))
    if not coverage.roles.predicted:  # otherwise the gate of the point prediction has these
        checks += [
            Check(name="has_rows", group=label, passed=False, value=0, limit=1)
            for label in coverage.emptied_labels
        ]
    return checks


def _create_no_band_error(keyword: str) -> InputError:
    return InputError(
        f"{format_option(keyword)} matches no quantile or interval. Pass "
        f"{format_option('quantiles')} or {format_option('prediction_intervals')}."
    )


def _check_limits(coverage: CoverageEvaluation, limits: Mapping[str, object]) -> Iterator[Check]:
    for keyword, bound in limits.items():
        side, _, qualified_name = keyword.partition("_")
        name, _, level = qualified_name.partition(":")
        for index in _select_bands(coverage.roles.bands, keyword, name, level):
            metric = _create_metric(name, coverage.roles.bands[index])
            parsed = parse_bound(keyword, bound, is_fraction=metric.unit == "fraction")
            limit = Limit(metric, side == "max", parsed)
            for row in (coverage.overall, *coverage.groups):
                value = _get_statistic(row.bands[index], name)
                yield Check(
                    name=limit.name,
                    group=None if row.key is None else str(row.key),
                    passed=limit.is_satisfied(value),
                    value=value,
                    limit=limit.bound,
                    metric=metric,
                )


def _check_calibration(coverage: CoverageEvaluation) -> Iterator[Check]:
    """Fail each band that the user named and that is miscalibrated, overall or in a group."""
    for row in (coverage.overall, *coverage.groups):
        for scores in row.bands:
            if not scores.band.is_inferred:
                yield Check(
                    name="calibrated",
                    group=None if row.key is None else str(row.key),
                    passed=not scores.fails_gate and scores.coverage >= 0,  # NaN never passes
                    value=scores.coverage,
                    limit=scores.level,
                    metric=_create_metric("coverage", scores.band),
                )


def _select_bands(bands: tuple[Band, ...], keyword: str, name: str, level: str) -> list[int]:
    """Return the indices of the bands that have the statistic `name`, and `level` if it is set."""
    indices = [
        index
        for index, band in enumerate(bands)
        if (name.startswith("coverage") or band.is_quantile == (name == "pinball"))
        and level in ("", f"{band.level:g}")
    ]
    option, levels = format_option(keyword), sorted({bands[index].level for index in indices})
    if not indices:
        raise _create_no_band_error(keyword)
    if name == "coverage" and len(levels) > 1:
        raise InputError(
            f"{option} cannot suit {len(levels)} levels at once. Name one, as in "
            f"{format_option(f'{keyword}:{levels[-1]:g}')}, or limit the distance from each level "
            f"with {format_option('max_coverage_error')}."
        )
    return indices


def _create_metric(name: str, band: Band) -> BandStatistic:
    label = f"{_LABELS[name]} of {band.name}"
    return BandStatistic(name, label, "fraction" if name.startswith("coverage") else "target")


def _get_statistic(scores: BandScores, name: str) -> float:
    if name == "coverage_error":
        # Values on a bound may count as inside or outside.
        excess = scores.coverage - scores.level
        return max(-excess, excess - scores.tie_fraction, 0.0)
    return {"coverage": scores.coverage, "mean_width": scores.mean_width}.get(name, scores.loss)
