"""The tables of the models in each group or period."""

from collections.abc import Iterator, Sequence

from offby.diagnostics.breakdowns.breakdown import Breakdown
from offby.diagnostics.comparing.ranking import Ranking
from offby.diagnostics.results import Evaluation
from offby.formatting import format_list
from offby.metrics.registry import BIAS, R2
from offby.reporting.abbreviation import abbreviate_names
from offby.reporting.document import Block, Heading, Paragraph, TextTable
from offby.reporting.metric_text import format_metric_interval, format_score
from offby.reporting.sentences.scores import describe_binning

MAX_GROUP_COUNT = 40
MAX_NAME_WIDTH = 20


def outline_groups(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the table of the groups, or of the worst `MAX_GROUP_COUNT`."""
    if grouping := evaluation.grouping:
        indices, limitation = select_listed_groups(grouping.breakdown)
        yield Heading(f"By {format_list(evaluation.roles.by)}{limitation}")
        yield _build_table(grouping.breakdown, indices, grouping.breakdown.labels)
        if binning := describe_binning(grouping):
            yield Paragraph(binning)


def outline_periods(evaluation: Evaluation) -> Iterator[Block]:
    """Yield the table of the periods."""
    if breakdown := evaluation.period_breakdown:
        yield Heading(f"Over {evaluation.roles.time}")
        yield _build_table(breakdown, range(len(breakdown)), list_period_labels(breakdown))


def select_listed_groups(breakdown: Breakdown) -> tuple[Sequence[int], str]:
    """Return the indices of the groups to print, and a remark if they are not all groups."""
    if len(breakdown) <= MAX_GROUP_COUNT:
        return range(len(breakdown)), ""
    metric = breakdown.selection.primary
    remark = f": the {MAX_GROUP_COUNT} of {len(breakdown):,} groups with the worst {metric.label}"
    return breakdown.list_worst_indices(MAX_GROUP_COUNT), remark


def list_period_labels(breakdown: Breakdown) -> list[str]:
    """Return the range of each period."""
    return [" to ".join(dict.fromkeys(bounds)) for bounds in breakdown.keys.iter_rows()]


def format_winner(ranking: Ranking) -> str:
    """Return the name of the best model, marked if its lead may be luck."""
    if ranking.is_tied:
        return "tie"
    name = abbreviate_model_names(ranking)[ranking.best.name]
    return name if ranking.is_clear else f"{name} (unclear)"


def abbreviate_model_names(ranking: Ranking) -> dict[str, str]:
    """Return a column heading for each model's name."""
    names = [model.name for model in ranking.models]
    return dict(zip(names, abbreviate_names(names, MAX_NAME_WIDTH), strict=True))


def _build_table(breakdown: Breakdown, indices: Sequence[int], labels: Sequence[str]) -> TextTable:
    selection, baseline_names = breakdown.selection, breakdown.model_names[1:]
    primary = selection.primary
    # The baseline models take the room of the scores that do not decide anything.
    extra = (
        selection.deciding + selection.named if baseline_names else (*selection.compared, R2, BIAS)
    )
    metrics = [metric for metric in dict.fromkeys(extra) if metric != primary]
    header = ["", "rows", primary.label, "95% interval", *(metric.label for metric in metrics)]
    names = abbreviate_names(breakdown.model_names, MAX_NAME_WIDTH)
    header += [f"{primary.label} of {name}" for name in names[1:]]
    rows = []
    for index, label in zip(indices, abbreviate_names([labels[i] for i in indices]), strict=True):
        ranking = breakdown.rank_models(index)
        model, *baselines = ranking.models
        rows.append(
            [
                label,
                f"{model.scores.n:,}",
                format_score(primary, model.scores),
                format_metric_interval(primary, model.intervals[primary.name]),
                *(format_score(metric, model.scores) for metric in metrics),
                *(format_score(primary, baseline.scores) for baseline in baselines),
                *([format_winner(ranking)] if baselines else []),
            ]
        )
    alignments = "<" + ">" * (len(header) - 1)
    if baseline_names:
        return TextTable([*header, "best"], rows, alignments + "<")
    return TextTable(header, rows, alignments)
