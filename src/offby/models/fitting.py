"""A complete fit: split, train, evaluate on the test rows, and refit with the leads."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offby.aggregation.sample import SampleAccumulator
from offby.diagnostics.evaluation import build_evaluation, create_slice_analysis
from offby.diagnostics.first_pass import run_first_pass
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Evaluation
from offby.execution.validated_source import ValidatedSource
from offby.metrics.moments import Moments
from offby.metrics.scores import Scores, compute_scores
from offby.models import findings
from offby.models.encoding.features import FeatureSpec
from offby.models.feature_line import build_feature_line
from offby.models.linear.model import LinearModel
from offby.models.options import SplitOptions, TrainingOptions
from offby.models.refits import Refitter
from offby.models.results import FitResult, Refit
from offby.models.row_sample import RowSample
from offby.models.splits import create_split, list_split_columns
from offby.models.training import CrossValidatedModel, FittedModel, train_models
from offby.models.training_data import TrainingData, prepare_training_data
from offby.models.validation import OutOfFoldSource, ValidationStatistics
from offby.results import Finding


def run_fit(
    source: ValidatedSource,
    specs: Sequence[FeatureSpec],
    options: TrainingOptions,
    split_options: SplitOptions,
    *,
    selection: MetricSelection,
    search_leads: bool,
    seed: int,
) -> tuple[FitResult, FittedModel]:
    """Return the results of a fit, and its final model."""
    supports_leverage = options.is_streaming and not options.log_target
    columns = [*(spec.column for spec in specs), *list_split_columns(source, split_options)]
    sample = RowSample.from_source(source, columns, seed)
    split = create_split(source, sample, split_options, seed, supports_leverage=supports_leverage)
    data = prepare_training_data(
        sample, specs, split, options, source.roles.actual, source.parse_options
    )
    model = train_models(sample.source, data, split, options)

    split_columns = split.columns if split_options.split else ()
    other_columns = [name for name in source.other_columns if name not in split_columns]
    # Refits need a sample of all rows. If all are test rows, that of the evaluation serves.
    sampler = SampleAccumulator(seed) if search_leads and not split.tests_all_rows else None
    statistics = ValidationStatistics(model, data.baseline, sampler, seed)
    test_source = OutOfFoldSource(source, data.columns, model, statistics)
    first_pass = run_first_pass(test_source, source, source.roles, other_columns, seed, selection)
    analysis = create_slice_analysis(first_pass, is_cross_fitted=True) if search_leads else None
    evaluation = build_evaluation(first_pass, analysis)

    refits: tuple[Refit, ...] = ()
    if analysis:
        if sampler:
            sample = RowSample.from_sampler(source, sampler)
        else:
            sample = RowSample(source, first_pass.sample, sample.source_row_count)
        refitter = Refitter(source, sample, model, specs, options)
        refits = tuple(refitter.iter_refits(evaluation.leads))

    line = None
    if isinstance(model.final_model, LinearModel) and statistics.records.row_count:
        line = build_feature_line(
            model.final_model,
            statistics.records.collect_rows(),
            first_pass.top_rows.rows.take_rows(slice(len(evaluation.worst))),
            first_pass.labeler,
            seed,
            is_holdout=split.kind == "holdout",
        )
    has_folds = split.kind != "holdout" and split_options.folds != "loo"
    all_findings = _collect_findings(evaluation, data, model, statistics, other_columns)
    result = FitResult(
        evaluation=replace(evaluation, findings=all_findings),
        model_description=model.final_model.describe_model(),
        split=split.description,
        train=compute_scores(statistics.training_moments),
        folds=_score_folds(statistics.fold_moments) if has_folds else (),
        skill=_compute_skill(evaluation.scores.rmse, float(statistics.baseline_moments.rmse)),
        imputations=() if options.has_pipeline else statistics.imputations.list_imputations(),
        refits=refits,
        line=line,
    )
    return result, model.final_model


def _score_folds(moments: Moments) -> tuple[Scores, ...]:
    return tuple(
        compute_scores(moments.select_groups(index)) for index in np.flatnonzero(moments.row_count)
    )


def _compute_skill(rmse: float, baseline_rmse: float) -> float:
    ratio = rmse / baseline_rmse if baseline_rmse else math.nan
    return 1 - ratio * ratio


def _collect_findings(
    evaluation: Evaluation,
    data: TrainingData,
    model: CrossValidatedModel,
    statistics: ValidationStatistics,
    other_columns: Sequence[str],
) -> tuple[Finding, ...]:
    """Return the findings of the fit and of its evaluation, most important first."""
    features, target, fit = data.features, data.target, model.linear_fit
    train = compute_scores(statistics.training_moments)
    found = list(findings.detect_feature_leaks(features, data.sample, target.name))
    leaking_columns = {column for leak in found for column in leak.columns}
    found += findings.detect_constant_features(fit)
    found += findings.detect_duplicate_features(fit, len(data.sample))
    if statistics.records.row_count:
        feature_columns = [feature.column for feature in features]
        records = statistics.records.collect_rows()
        found += findings.detect_repeated_rows(records, feature_columns, other_columns)
    found += findings.detect_overfitting(train, evaluation)
    # The lead search reports a leaking feature too.
    found += [
        finding
        for finding in evaluation.findings
        if finding.code != "leak" or not leaking_columns.issuperset(finding.columns)
    ]
    found += findings.detect_nonlinearity(
        evaluation.leads, features, target.name, log_target=target.is_logarithmic
    )
    if isinstance(model.final_model, LinearModel):
        found += findings.detect_small_training_set(train, fit)
    return tuple(found)
