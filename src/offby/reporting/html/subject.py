"""The input of a page."""

from dataclasses import dataclass

from offby.diagnostics.comparing.gates import GateResult
from offby.diagnostics.comparing.leaderboard import LeaderboardResult
from offby.diagnostics.coverage.gates import CoverageGateResult
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.diagnostics.results import Evaluation
from offby.models.results import FitResult


@dataclass(frozen=True)
class ReportSubject:
    """An evaluation with its text attached, and the fit or the checks that it belongs to."""

    evaluation: Evaluation
    fit: FitResult | None = None
    gates: GateResult | None = None


PageSubject = ReportSubject | LeaderboardResult | CoverageEvaluation | CoverageGateResult
