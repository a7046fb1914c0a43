"""Gates: whether a model keeps within limits, and holds up against baseline models.

An outcome depends on the rows and the declared `group` and `time`, and never on the row order.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from offby.diagnostics.breakdowns.grouping import Grouping
from offby.diagnostics.comparing.limits import Limit
from offby.diagnostics.mean_baseline import R2_TOLERANCE
from offby.diagnostics.results import Comparison, Evaluation
from offby.metrics.base import Metric
from offby.metrics.registry import MAE, R2
from offby.results import ScoredRow
from offby.statistics.paired import (
    DEFAULT_MAX_WORSE,
    MetricChange,
    Verdict,
    combine_verdicts,
    compute_change,
    find_regressions,
)
from offby.statistics.standard_errors import InfluenceSums

REPORTED_ROW_COUNT = 3
REFERENCE_NAME = "the reference"  # as `GateComparison.against`
# A group with too few clusters for a test could never fail. Once its error has doubled, it is
# tested as if its rows were independent.
MAX_UNTESTED_DEGRADATION = 1.0
_BEATS_MEAN = Limit(R2, is_upper=False, bound=R2_TOLERANCE)


@dataclass(frozen=True)
class GateComparison:
    """The evidence of a check against a baseline model. Regressions are first in `changes`."""

    against: str
    verdict: Verdict
    changes: tuple[MetricChange, ...]
    max_worse: float
    rows_needed: int | None = None  # to make the first change clear


@dataclass(frozen=True, kw_only=True)
class Check:
    """One requirement on one set of rows. If it failed, `worst` holds the rows to inspect.

    Against a baseline model, `limit` is that model's value of `metric`.
    """

    name: str
    group: str | None
    passed: bool
    value: float
    limit: float
    text: str = ""
    advice: str = ""
    worst: tuple[ScoredRow, ...] = ()
    metric: Metric | None = None  # None if `value` is a row count
    comparison: GateComparison | None = None


@dataclass(frozen=True, repr=False)
class GateResult:
    """All checks of one evaluation."""

    checks: tuple[Check, ...]
    evaluation: Evaluation

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)


def run_gates(
    evaluation: Evaluation,
    limits: Sequence[Limit],
    max_worse: float = DEFAULT_MAX_WORSE,
    must_beat: Collection[str] = (),
    *,
    has_other_limits: bool = False,
) -> GateResult:
    """Apply `limits`, and compare the model with each baseline model, overall and in each group.

    With no limits and no baseline models, the model must be better than the mean or, in a
    backtest, not worse than the naive forecasts.
    """
    is_default = not evaluation.change and not (
        limits
        or has_other_limits
        or evaluation.roles.baselines
        or evaluation.roles.naive_baselines
        or must_beat
    )
    naive_names = {*evaluation.roles.naive_baselines, *must_beat}
    naive = [
        each
        for each in evaluation.comparisons
        if each.is_naive and (is_default or each.against in naive_names)
    ]
    if is_default and not naive:
        limits = [_BEATS_MEAN]
    checks = [
        *_check_limits(evaluation, limits),
        *_check_baselines(evaluation, naive, max_worse, must_beat),
        *_check_reference(evaluation, max_worse),
    ]
    if grouping := evaluation.grouping:
        if evaluation.comparisons:
            checks += _check_groups(grouping, max_worse)
        checks += [
            Check(name="has_rows", group=label, passed=False, value=0, limit=1)
            for label in grouping.emptied_labels
        ]
    return GateResult(tuple(checks), evaluation)


def _check_limits(evaluation: Evaluation, limits: Sequence[Limit]) -> Iterator[Check]:
    for limit in limits:
        value = evaluation.scores.get_value(limit.metric)
        yield _check_limit(limit, None, value, evaluation.worst[:REPORTED_ROW_COUNT])
    if limits and (grouping := evaluation.grouping):
        columns = [grouping.table[limit.metric.name] for limit in limits]
        rows = zip(grouping.breakdown.labels, grouping.worst_rows, *columns, strict=True)
        for label, worst, *values in rows:
            for limit, value in zip(limits, values, strict=True):
                yield _check_limit(limit, label, value, (worst,))


def _check_limit(
    limit: Limit, group: str | None, value: float, worst: tuple[ScoredRow, ...]
) -> Check:
    passed, is_default = limit.is_satisfied(value), limit is _BEATS_MEAN
    return Check(
        name="beats_mean" if is_default else limit.name,
        group=group,
        passed=passed,
        value=value,
        limit=0.0 if is_default else limit.bound,
        worst=() if passed else worst,
        metric=limit.metric,
    )


def _check_baselines(
    evaluation: Evaluation,
    naive: Sequence[Comparison],
    max_worse: float,
    must_beat: Collection[str],
) -> Iterator[Check]:
    """Fail a model that is clearly worse, or over `max_worse` worse whether clear or not."""
    sums = evaluation.influence_sums.drop_inferred_clusters()
    named = [comparison for comparison in evaluation.comparisons if not comparison.is_naive]
    for model, comparison in enumerate([*named, *naive], start=1):
        changes = list(comparison.changes)
        if not comparison.is_naive:  # which has only declared clusters
            changes = [compute_change(sums, each.metric, model, each.alpha) for each in changes]
        yield _build_check(
            comparison.against,
            changes,
            find_regressions(changes, max_worse),
            max_worse,
            worst=comparison.lost,
            row_count=sums.row_count,
            needs_win=comparison.against in must_beat,
        )


def _check_reference(evaluation: Evaluation, max_worse: float) -> Iterator[Check]:
    """Apply the rules for a baseline model to the reference rows, overall and in each group."""
    if (change := evaluation.change) is None:
        return
    regressions = find_regressions(change.deciding, max_worse)
    yield _build_check(REFERENCE_NAME, change.deciding, regressions, max_worse)
    for label, (changes, tests) in change.groups.items():
        regressions = [
            each
            for each, test in zip(changes, tests, strict=True)
            if test.verdict == "worse" and each.exceeds_tolerance(max_worse)
        ]
        yield _build_check(REFERENCE_NAME, changes, regressions, max_worse, group=label)


def _check_groups(grouping: Grouping, max_worse: float) -> Iterator[Check]:
    """Fail a group in which the model is both clearly worse and over `max_worse` worse."""
    breakdown = grouping.breakdown
    metrics, alpha = breakdown.selection.deciding, breakdown.alpha
    for index, (label, worst) in enumerate(zip(breakdown.labels, grouping.worst_rows, strict=True)):
        sums = breakdown.influences.collect_sums(index)
        for model, name in enumerate(breakdown.model_names[1:], start=1):
            changes = [compute_change(sums, metric, model, alpha) for metric in metrics]
            regressions = [
                change
                for change in changes
                if change.exceeds_tolerance(max_worse) and _is_clearly_worse(change, sums, model)
            ]
            yield _build_check(name, changes, regressions, max_worse, group=label, worst=(worst,))


def _is_clearly_worse(change: MetricChange, sums: InfluenceSums, model: int) -> bool:
    # An order statistic has no test, so MAE shows whether its change is more than noise.
    metric = MAE if change.metric.is_order_statistic else change.metric
    test = compute_change(sums, metric, model, change.alpha)
    if not test.is_testable and change.degradation > MAX_UNTESTED_DEGRADATION:
        test = compute_change(replace(sums, clusterings=()), metric, model, change.alpha)
    return test.verdict == "worse"


def _build_check(
    against: str,
    changes: Sequence[MetricChange],
    regressions: Sequence[MetricChange],
    max_worse: float,
    *,
    group: str | None = None,
    worst: tuple[ScoredRow, ...] = (),
    row_count: int | None = None,
    needs_win: bool = False,
) -> Check:
    """Fail on any of `regressions`. With `row_count`, estimate the rows that a verdict needs."""
    verdict = combine_verdicts(changes)
    if verdict != "mixed":  # whose explanation relies on the order of the metrics
        changes = sorted(changes, key=lambda change: change not in regressions)
    first, rows_needed = changes[0], None
    if row_count and first.verdict == "unclear":
        rows_needed = first.estimate_required_rows(row_count)
    passed = not regressions and (verdict == "better" or not needs_win)
    return Check(
        name="must_beat" if needs_win else "not_worse",
        group=group,
        passed=passed,
        value=first.value,
        limit=first.baseline_value,
        worst=() if passed else worst,
        metric=first.metric,
        comparison=GateComparison(against, verdict, tuple(changes), max_worse, rows_needed),
    )
