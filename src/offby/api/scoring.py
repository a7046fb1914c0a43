"""Scores of arrays or of a table, overall and by group, without diagnostics."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from offby.api.outputs import map_outputs
from offby.errors import InputError, emit_warning
from offby.io.array_summary import summarize_arrays
from offby.io.options import ReadOptions
from offby.io.validation import parse_missing_policy
from offby.metrics.registry import MetricSpecs, resolve_metrics
from offby.metrics.scaled import ScaledError
from offby.metrics.scores import Scores, average_scores, compute_scores, require_rows

if TYPE_CHECKING:
    import polars as pl

    from offby.diagnostics.scorecard import Scorecard


def score(
    actual: Any = None,
    predicted: Any = None,
    *,
    data: Any = None,
    metrics: MetricSpecs = (),
    sample_weight: Any = None,
    missing: str = "raise",
    id: str | Sequence[str] | None = None,
    series: Any = None,
    time: Any = None,
    cutoff: Any = None,
    season: int | None = None,
    history: Any = None,
    **options: Unpack[ReadOptions],
) -> Scores:
    """Compute MAE, MSE, RMSE, R², bias and any other `metrics` in one pass.

    Parameters
    ----------
    actual, predicted
        Arrays, or names of columns in `data`. Conventional names, such as y_true and y_pred, may
        be omitted. For several outputs, pass two-dimensional arrays or lists of names.
    data
        A path, a glob or a list of them, or a Polars, pandas, Arrow or Spark table.
    metrics
        Further metrics, for ``Scores.metrics``: names such as ``"rmsle"``, ``"pinball:0.9"`` and
        ``"within:10%"``, or results of `make_metric`.
    sample_weight
        Non-negative row weights: an array or a column name.
    missing
        ``"raise"``, or ``"drop"`` to exclude and count rows with a missing or non-numeric value.
    id
        The column on which ``join`` matches rows.
    series, time, cutoff, season, history
        For the metrics ``"mase"`` and ``"rmsse"``, as in `evaluate`.
    **options
        How to read `data`: ``join``, ``sheet``, ``encoding``, ``decimal`` and ``dates``.

    Returns
    -------
    Scores

    Raises
    ------
    InputError
        If the input is invalid, or a row is outside the domain of one of `metrics`.

    Warns
    -----
    InputWarning
        If reading `data` skipped or assumed something, such as a row of totals.

    Examples
    --------
    >>> scores = score([410, 600, 620, 470], [401, 625, 625, 737])
    >>> scores.mae, scores.mse, round(scores.r2, 2)
    (76.5, 18005.0, -1.33)
    """
    selected = resolve_metrics(metrics)

    def score_output(y: Any, p: Any, weight: Any) -> Scores:
        if data is not None or options or history is not None:
            scorecard = compute_scorecard(
                y, p, data=data, metrics=selected, sample_weight=weight, missing=missing, id=id,
                series=series, time=time, cutoff=cutoff, season=season, history=history, **options,
            )  # fmt: skip
            _emit_warnings(scorecard)
            return scorecard.scores
        summary, dropped_count = summarize_arrays(
            selected, y, p, weight, drop_missing=parse_missing_policy(missing)
        )
        require_rows(summary.moments, dropped_count)
        return compute_scores(summary, dropped_count, selected)

    outputs = map_outputs(
        score_output, actual, predicted, sample_weight, has_table=data is not None
    )
    return average_scores(outputs) if len(outputs) > 1 else next(iter(outputs.values()))


def score_by(
    actual: Any = None,
    predicted: Any = None,
    *,
    by: Any,
    data: Any = None,
    metrics: MetricSpecs = (),
    sample_weight: Any = None,
    missing: str = "raise",
    id: str | Sequence[str] | None = None,
    series: Any = None,
    time: Any = None,
    cutoff: Any = None,
    season: int | None = None,
    history: Any = None,
    **options: Unpack[ReadOptions],
) -> "pl.DataFrame":
    """Compute the scores of each group.

    Parameters
    ----------
    actual, predicted, data, metrics, sample_weight, missing, id
        As in `score`.
    series, time, cutoff, season, history, **options
        As in `score`.
    by
        An array of keys, a column name, or a list of either for one group per combination.

    Returns
    -------
    polars.DataFrame
        One row for each group, sorted by key. With ``missing="drop"``, the column
        ``dropped_in_all`` repeats the number of rows dropped from the whole table. With several
        outputs, each has its own rows, and the first column is ``output``.

    Raises
    ------
    InputError
        If the input is invalid, or a row is outside the domain of one of `metrics`.

    Warns
    -----
    InputWarning
        If reading `data` skipped or assumed something, such as a row of totals.

    Examples
    --------
    >>> score_by([1, 2, 3, 4], [1, 3, 3, 8], by=["a", "a", "b", "b"]).select("by", "mae").rows()
    [('a', 0.5), ('b', 2.0)]
    """
    import polars as pl

    selected = resolve_metrics(metrics)

    def score_output(y: Any, p: Any, weight: Any) -> pl.DataFrame:
        scorecard = compute_scorecard(
            y, p, by=by, data=data, metrics=selected, sample_weight=weight, missing=missing, id=id,
            series=series, time=time, cutoff=cutoff, season=season, history=history, **options,
        )  # fmt: skip
        if scorecard.groups is None:
            raise InputError(f"by={by!r} names no column. Pass a column name or an array of keys.")
        _emit_warnings(scorecard)
        if parse_missing_policy(missing):
            return scorecard.groups.with_columns(dropped_in_all=scorecard.scores.dropped)
        return scorecard.groups

    outputs = map_outputs(
        score_output, actual, predicted, sample_weight, has_table=data is not None
    )
    if len(outputs) == 1:
        return next(iter(outputs.values()))
    return pl.concat(
        table.rename({"output": "output (group)"}, strict=False).select(
            pl.lit(name).alias("output"), pl.all()
        )
        for name, table in outputs.items()
    )


def _emit_warnings(scorecard: "Scorecard") -> None:
    from offby.reporting.sentences.findings import FINDING_FORMATTERS
    from offby.reporting.sentences.notes import format_note

    for note in scorecard.notes:
        emit_warning(format_note(note))
    for finding in scorecard.findings:
        if finding.severity != "info":
            emit_warning(FINDING_FORMATTERS[finding.code](finding))


def compute_scorecard(
    actual: Any,
    predicted: Any,
    *,
    data: Any,
    metrics: MetricSpecs,
    sample_weight: Any,
    missing: str,
    id: str | Sequence[str] | None,
    by: Any = None,
    series: Any = None,
    time: Any = None,
    cutoff: Any = None,
    season: int | None = None,
    history: Any = None,
    **options: Unpack[ReadOptions],
) -> "Scorecard":
    """Return the overall and grouped scores of a table, with the reader's notes."""
    # These modules import Polars, which scoring arrays does not need.
    from offby.diagnostics.scorecard import build_scorecard
    from offby.execution.backtest_columns import BacktestArguments
    from offby.execution.opening import open_source

    selected = resolve_metrics(metrics)
    needs_scales = any(isinstance(metric, ScaledError) for metric in selected)
    backtest = BacktestArguments(series, cutoff, season, history)
    # Otherwise a backtest is scored like any table, and its time columns are not even read.
    uses_backtest = needs_scales or backtest.is_requested or actual is None or predicted is None
    source = open_source(
        actual, predicted, data=data, missing=missing, options=options, weight=sample_weight,
        id=id, by=by, time=time, backtest=backtest if uses_backtest else None,
        is_single_pass=not needs_scales,
    )  # fmt: skip
    if needs_scales and source.roles.is_backtest:
        from offby.backtests.opening import open_backtest

        source = open_backtest(source, history, season, selected)
        selected = source.backtest.bind_metrics(selected)
    return build_scorecard(source, selected)
