"""Runs the detectors, in order of importance."""

from collections.abc import Sequence

from offby.batch import Batch
from offby.diagnostics.findings.bias import detect_bias
from offby.diagnostics.findings.heteroscedasticity import detect_growing_error
from offby.diagnostics.findings.loses_to_mean import detect_loss_to_mean
from offby.diagnostics.findings.other_scale import detect_other_scale
from offby.diagnostics.findings.outliers import DominantOutliers, describe_outliers
from offby.diagnostics.findings.perfect_fit import detect_perfect_fit
from offby.diagnostics.findings.sample_size import detect_small_sample
from offby.diagnostics.findings.slope import detect_slope
from offby.diagnostics.findings.undefined_scores import detect_undefined_scores
from offby.metrics.registry import BIAS
from offby.metrics.scores import Scores
from offby.results import Finding, ScoredRow
from offby.statistics.standard_errors import InfluenceSums
from offby.statistics.trend import DesignEffect

# The level of each test, chosen so that all detectors together raise under 5% false alarms.
ALPHA = 0.004


def collect_findings(
    actual_name: str,
    scores: Scores,
    mean_baseline: Scores,
    influences: InfluenceSums,
    sample: Batch,
    worst: Sequence[ScoredRow],
    outliers: DominantOutliers | None,
) -> list[Finding]:
    """Return the findings, most important first. `sample` must have no rows of zero weight."""
    bias_error = influences.compute_standard_error(BIAS)
    design_effect = DesignEffect(influences.variance_inflation, bias_error.effective_count)
    other_scale = detect_other_scale(sample, actual_name)
    perfect_fit = detect_perfect_fit(scores, actual_name)
    findings = [other_scale, perfect_fit, detect_loss_to_mean(scores, mean_baseline)]
    if not other_scale:  # a wrong scale would trigger all of these
        findings += [
            describe_outliers(outliers, worst) if outliers else None,
            detect_bias(scores, bias_error.compute_margin(ALPHA)),
            detect_slope(sample, scores, actual_name, design_effect, ALPHA),
            None
            if perfect_fit
            else detect_growing_error(sample, actual_name, design_effect, ALPHA),
        ]
    findings.append(
        detect_small_sample(scores.n, influences.effective_row_count, bias_error.effective_count)
    )
    return [*filter(None, findings), *detect_undefined_scores(scores, actual_name)]
