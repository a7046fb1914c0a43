"""Drop the findings that a more specific cause explains, since their advice would be wrong."""

from collections.abc import Sequence

from offby.batch import Batch
from offby.io.parsing.views import ParsedFrame
from offby.results import Finding
from offby.slices.results import Lead

SYMPTOM_CODES = ("few_rows_carry_error", "bias", "slope", "error_grows")
_FAULT_SHARE_MARGIN = 1.2  # the worst rows of a fault are counted with a few others
# Outliers or a lead can explain a symptom from this share of the squared error.
_MIN_CAUSE_SHARE = 0.25
_MAX_REMAINING_BIAS = 0.4  # in the rows outside the cause, as a fraction of the overall bias


def drop_symptoms(
    findings: Sequence[Finding], faults: Sequence[Finding], leads: Sequence[Lead], top_rows: Batch
) -> list[Finding]:
    """Return `findings` without those that `faults`, dominant outliers or `leads` account for."""
    # Each cause's share of the squared error, and the mean error of the rows outside it.
    causes = [(lead.gain, lead.slices[0].other_mean_error) for lead in leads]
    causes += [
        (each.values["share"], each.values["remainder"].bias)
        for each in findings
        if each.code == "few_rows_carry_error"
    ]
    causes = [cause for cause in causes if cause[0] >= _MIN_CAUSE_SHARE]
    fault_share = _FAULT_SHARE_MARGIN * sum(fault.values["share"] for fault in faults)

    def is_explained(finding: Finding) -> bool:
        share = finding.values.get("share", 0.0)
        if faults and share <= fault_share:
            return True
        if finding.code == "bias":
            limit = _MAX_REMAINING_BIAS * abs(finding.values["bias"])
            return any(abs(other_bias) <= limit for _, other_bias in causes)
        if finding.code == "few_rows_carry_error":
            return _are_covered(top_rows.take_rows(slice(finding.values["row_count"])), leads)
        return any(share <= cause / 2 for cause, _ in causes)

    return [each for each in findings if each.code not in SYMPTOM_CODES or not is_explained(each)]


def _are_covered(outliers: Batch, leads: Sequence[Lead]) -> bool:
    """Return whether one shift's slice holds most of several `outliers`."""
    frame = ParsedFrame(outliers.frame)
    return len(outliers) > 1 and any(
        lead.slices[0].predicate.compute_mask(frame).mean() > 0.5
        for lead in leads
        if lead.gain >= _MIN_CAUSE_SHARE
    )
