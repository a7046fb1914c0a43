"""The result of `evaluate` for quantiles or prediction intervals without a point prediction."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offby.api.report import Report
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.reporting.document import Block
from offby.reporting.html.subject import PageSubject
from offby.reporting.outlines.coverage import outline_coverage_report
from offby.reporting.sentences.coverage import attach_coverage_text
from offby.reporting.sentences.notes import format_note
from offby.reporting.serialization.reports import serialize_coverage_report
from offby.results import Finding


class CoverageReport(Report):
    """A report that lacks the attributes which need a point prediction, such as `scores`."""

    def __init__(self, coverage: CoverageEvaluation, input_paths: Sequence[Path] = ()) -> None:
        self._coverage, self.input_paths = attach_coverage_text(coverage), tuple(input_paths)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(
                f"This report has no {name}, because it has no point prediction. Use quantiles "
                "and prediction_intervals, or pass predicted= or the quantile at 0.5 to evaluate."
            )

    @property
    def coverage(self) -> CoverageEvaluation:
        """The analysis of the quantiles and prediction intervals."""
        return self._coverage

    @property
    def verdict(self) -> str:
        """The headline."""
        return self._coverage.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The detected problems, most important first."""
        return self._coverage.findings

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader skipped or assumed."""
        return tuple(map(format_note, self._coverage.notes))

    def to_dict(self) -> dict[str, Any]:
        """Return the report as strict JSON values, with None for an undefined number."""
        return serialize_coverage_report(self._coverage)

    def _get_page_subject(self) -> PageSubject:
        return self._coverage

    def _build_outline(self) -> list[Block]:
        return outline_coverage_report(self._coverage)
