"""Sentences for quantile predictions and prediction intervals."""

from collections.abc import Callable
from dataclasses import replace

from offby.diagnostics.coverage.results import BandScores, CoverageEvaluation, CoverageLead
from offby.formatting import format_count, format_list, format_number, format_percent
from offby.reporting.sentences.columns import format_predicate
from offby.results import Finding, Interval


def attach_coverage_text(coverage: CoverageEvaluation) -> CoverageEvaluation:
    """Return a copy with the verdict, and the text of each finding and lead."""
    return replace(
        coverage,
        verdict=_format_verdict(coverage),
        findings=tuple(
            replace(finding, text=COVERAGE_FINDING_FORMATTERS[finding.code](finding))
            for finding in coverage.findings
        ),
        leads=tuple(
            replace(lead, where=format_predicate(lead.predicate), text=_format_lead(lead))
            for lead in coverage.leads
        ),
    )


def format_coverage(fraction: float) -> str:
    """Format a coverage with one decimal, which levels such as 97.5% need."""
    return f"{100 * fraction:.1f}%" if fraction >= 0 else format_number(fraction)


def format_coverage_interval(interval: Interval) -> str:
    """Format the confidence interval of a coverage."""
    return " to ".join(map(format_coverage, interval)) if interval.low >= 0 else "undefined"


def describe_calibration(scores: BandScores) -> str:
    """Return how the band is miscalibrated, or "" if it is not."""
    if not scores.is_miscalibrated:
        return ""
    words = ("low", "high") if scores.band.is_quantile else ("narrow", "wide")
    return f"too {words[scores.coverage > scores.level]}"


def describe_covered_rows(coverage: CoverageEvaluation) -> str:
    """Return how many rows were scored and dropped."""
    text = f"Scored {format_count(coverage.overall.row_count)} of {coverage.roles.actual}"
    dropped = f"; {format_count(coverage.dropped_count)} left out" if coverage.dropped_count else ""
    return f"{text}{dropped}."


def _format_verdict(coverage: CoverageEvaluation) -> str:
    bands = coverage.overall.bands
    worst = max(bands, key=lambda each: (each.is_miscalibrated, abs(each.coverage - each.level)))
    claim = f"{worst.band.name} covers {format_coverage(worst.coverage)} of {coverage.roles.actual}"
    if worst.is_miscalibrated:
        return f"Miscalibrated: {claim}, so it is {describe_calibration(worst)}."
    if coverage.leads or any(
        each.is_miscalibrated
        for row in (*coverage.groups, *coverage.horizons)
        for each in row.bands
    ):
        return f"Calibrated overall, but not everywhere: {claim}."
    # A wide interval cannot exclude a miss rate that is twice the nominal one.
    tail = min(worst.level, 1 - worst.level)
    if not worst.interval.high - worst.interval.low < 2 * tail:
        return f"Too few independent rows to judge calibration: {claim}."
    return f"Calibrated: {claim}{', and no level is further off' if len(bands) > 1 else ''}."


def _format_lead(lead: CoverageLead) -> str:
    interval = format_coverage_interval(lead.interval)
    return (
        f"Where {format_predicate(lead.predicate)} ({format_count(lead.row_count)}), "
        f"{lead.band.name} covers {format_coverage(lead.coverage)} ({interval}), "
        f"against {format_coverage(lead.other_coverage)} elsewhere."
    )


def _format_miscalibration(finding: Finding) -> str:
    scores, other_count = finding.values["scores"], finding.values["band_count"] - 1
    others = (
        f", as {'is' if other_count == 1 else 'are'} {format_count(other_count, 'other level')}"
    )
    is_low = scores.coverage < scores.level
    verbs = ("Lower", "Raise") if scores.band.is_quantile else ("Narrow", "Widen or shift")
    return (
        f"{scores.band.name.capitalize()} is miscalibrated{others if other_count else ''}: "
        f"it covers {format_coverage(scores.coverage)} "
        f"({format_coverage_interval(scores.interval)}). "
        f"{verbs[is_low]} it, using errors on held-back rows."
    )


def _format_crossing(finding: Finding) -> str:
    low, high = finding.columns
    return (
        f"Bounds cross in {format_count(finding.values['row_count'])} "
        f"({format_percent(finding.values['fraction'])}), most often with {low} above {high}. "
        f"Check the levels of {format_list(finding.columns)}, or sort each row's bounds."
    )


COVERAGE_FINDING_FORMATTERS: dict[str, Callable[[Finding], str]] = {
    "miscalibrated": _format_miscalibration,
    "crossing_quantiles": _format_crossing,
}
