"""The outline of quantile predictions and prediction intervals."""

from collections.abc import Iterator, Sequence

from offby.diagnostics.coverage.gates import CoverageGateResult
from offby.diagnostics.coverage.results import BandScores, CoverageEvaluation, CoverageRow
from offby.formatting import format_list, format_number, truncate_text
from offby.reporting.document import Block, BulletList, Details, Heading, Paragraph, TextTable
from offby.reporting.outlines.gates import outline_checks
from offby.reporting.sentences.coverage import (
    describe_calibration,
    describe_covered_rows,
    format_coverage,
    format_coverage_interval,
)
from offby.reporting.sentences.notes import format_note

_MAX_SUMMARY_ROWS, _MAX_COLUMN_BANDS = 12, 5


def outline_coverage_report(coverage: CoverageEvaluation) -> list[Block]:
    """Return the report on bands that have no point prediction."""
    return [
        Paragraph(coverage.verdict, bold=True),
        *_outline_bands(coverage, [finding.text for finding in coverage.findings]),
        _describe_scope(coverage),
    ]


def outline_coverage(coverage: CoverageEvaluation | None) -> list[Block]:
    """Return the section of a report, which lists the findings among its own."""
    if coverage is None:
        return []
    return [
        Heading(coverage.verdict),
        *_outline_bands(coverage, []),
    ]


def outline_coverage_gates(result: CoverageGateResult) -> list[Block]:
    """Return the checks of bands that have no point prediction."""
    return [
        *outline_checks(result.checks, result.coverage.roles, ()),
        _describe_scope(result.coverage),
    ]


def build_band_table(bands: Sequence[BandScores]) -> TextTable:
    """Tabulate the scores of `bands`, which are either quantiles or intervals."""
    is_quantile = bands[0].band.is_quantile
    losses = ["pinball loss"] if is_quantile else ["interval score", "mean width"]
    rows = [
        [
            scores.band.name.removeprefix("the "),
            format_coverage(scores.coverage),
            format_coverage_interval(scores.interval),
            *map(format_number, (scores.loss, scores.mean_width)[: len(losses)]),
            describe_calibration(scores),
        ]
        for scores in bands
    ]
    header = ["", "coverage", "95% confidence", *losses, ""]
    return TextTable(header, rows, "<" + ">" * (len(header) - 2) + "<")


def build_breakdown_table(title: str, rows: Sequence[CoverageRow]) -> TextTable:
    """Tabulate the coverage in each of `rows`, for a few evenly spaced bands."""
    count = len(rows[0].bands)
    indices = sorted(
        {round(i * (count - 1) / (_MAX_COLUMN_BANDS - 1)) for i in range(_MAX_COLUMN_BANDS)}
    )
    names = [rows[0].bands[index].band.name.removeprefix("the ") for index in indices]
    cells = [
        [
            truncate_text(str(row.key)),
            f"{row.row_count:,}",
            *(format_coverage(row.bands[index].coverage) for index in indices),
            format_list(dict.fromkeys(filter(None, map(describe_calibration, row.bands)))),
        ]
        for row in rows
    ]
    return TextTable([title, "rows", *names, ""], cells, "<" + ">" * (1 + len(names)) + "<")


def list_breakdowns(coverage: CoverageEvaluation) -> list[tuple[str, Sequence[CoverageRow]]]:
    """List the title and the rows of each breakdown that exists."""
    breakdowns = ((format_list(coverage.roles.by), coverage.groups), ("horizon", coverage.horizons))
    return [(title, rows) for title, rows in breakdowns if rows]


def _outline_bands(coverage: CoverageEvaluation, findings: Sequence[str]) -> Iterator[Block]:
    yield from map(
        build_band_table, filter(None, (coverage.quantiles, coverage.prediction_intervals))
    )
    if items := [*findings, *(lead.text for lead in coverage.leads)]:
        yield BulletList(items)
    for title, rows in list_breakdowns(coverage):
        failures = [row for row in rows if any(each.is_miscalibrated for each in row.bands)]
        blocks: list[Block] = [Heading(f"Coverage by {title}"), build_breakdown_table("", rows)]
        # The default output holds a breakdown if it was requested or shows a failure.
        if len(rows) <= _MAX_SUMMARY_ROWS and (failures or rows is coverage.groups):
            yield from blocks
            continue
        if failures:
            failures.sort(key=lambda row: -max(abs(b.coverage - b.level) for b in row.bands))
            yield Heading(f"Miscalibrated in {len(failures):,} of {len(rows):,} values of {title}")
            yield build_breakdown_table("", failures[:_MAX_SUMMARY_ROWS])
        yield Details(blocks)


def _describe_scope(coverage: CoverageEvaluation) -> Paragraph:
    return Paragraph(" ".join([describe_covered_rows(coverage), *map(format_note, coverage.notes)]))
