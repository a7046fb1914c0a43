"""Attach the verdict and the sentences of findings to a scorecard."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from offby.diagnostics.scorecard import Scorecard
from offby.reporting.sentences.findings import FINDING_FORMATTERS
from offby.reporting.sentences.verdict import format_verdict
from offby.results import Finding

ScorecardT = TypeVar("ScorecardT", bound=Scorecard)


def attach_scorecard_text(
    scorecard: ScorecardT, formatters: Mapping[str, Callable[[Finding], str]] = FINDING_FORMATTERS
) -> ScorecardT:
    """Fill the verdict, and the text of each finding with the formatter for its code."""
    return replace(
        scorecard,
        verdict=format_verdict(scorecard.roles.actual, scorecard.scores, scorecard.selection),
        findings=tuple(
            replace(finding, text=formatters[finding.code](finding))
            for finding in scorecard.findings
        ),
    )
