"""Which cells may appear in Markdown and HTML, which are sent to other people."""

from offby.diagnostics.results import Evaluation


def list_shareable_columns(evaluation: Evaluation) -> list[str]:
    """List the worst rows' other columns that the user named, or that a lead or finding is about.

    Those of `show` come first, then the keys of a backtest, then those of the leads and findings.
    """
    if not evaluation.worst:
        return []
    roles = evaluation.roles
    segments = [lead for item in evaluation.comparisons for lead in item.worse_segments]
    drivers = evaluation.change.drivers if evaluation.change else ()
    names = [
        *roles.shown,
        *filter(None, [roles.series, *roles.time_columns] if roles.is_backtest else []),
        *(name for lead in (*evaluation.leads, *segments) for name in lead.columns),
        *(name for finding in evaluation.findings for name in finding.columns),
        *(name for driver in drivers for name in driver.columns),
        *roles.by,
        *roles.cluster_columns,
        *roles.features,
    ]
    return [name for name in dict.fromkeys(names) if name in evaluation.worst[0].columns]
