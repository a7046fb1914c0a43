"""Refit with the columns of each lead, and score the same test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from offby.aggregation.accumulator import CompositeAccumulator, TransformedAccumulator
from offby.aggregation.summaries import SummaryAccumulator
from offby.errors import InputError, RowError
from offby.execution.sources import BatchSource, InMemorySource, TransformedSource
from offby.execution.validated_source import ValidatedSource
from offby.metrics.scores import compute_scores
from offby.models.encoding.features import FeatureSpec
from offby.models.options import TrainingOptions
from offby.models.results import Refit
from offby.models.row_sample import RowSample
from offby.models.training import CrossValidatedModel, train_models
from offby.models.training_data import prepare_training_data
from offby.slices.results import Lead

# With this many sampled rows in a lead, more rows would barely change a linear model's refit.
_MIN_SAMPLED_LEAD_ROWS = 500


@dataclass(frozen=True)
class Refitter:
    """Repeats the fit of `model` on the same split. `sample` holds every column of `source`."""

    source: ValidatedSource
    sample: RowSample
    model: CrossValidatedModel
    specs: Sequence[FeatureSpec]
    options: TrainingOptions

    def iter_refits(self, leads: Sequence[Lead]) -> Iterator[Refit]:
        """Refit once for each distinct set of unused columns that a lead proposes."""
        used_columns, proposals = {spec.column for spec in self.specs}, {}
        for lead in leads:
            specs = (FeatureSpec.from_text(text, self.source.table) for text in lead.features)
            added = tuple(spec for spec in specs if spec.column not in used_columns)
            if lead.gain and added:
                proposals[added] = lead.rows
        if not proposals:
            return
        select_rows = self.model.predict_test_rows
        columns = self.source.roles.cluster_columns
        sampled_test_rows = InMemorySource(select_rows(self.sample.rows))
        for added, lead_row_count in proposals.items():
            sample = self.sample
            test_rows: BatchSource = TransformedSource(self.source, select_rows, columns)
            sampled_count = lead_row_count * len(sample.rows) / sample.source_row_count
            is_sufficient = (
                sampled_count >= _MIN_SAMPLED_LEAD_ROWS and self.options.estimator is None
            )
            if sample.is_complete or is_sufficient:
                sample, test_rows = RowSample.from_rows(sample.rows), sampled_test_rows
            try:
                yield self._refit_model(added, sample, test_rows)
            except (InputError, RowError):
                # The user did not request these features, so their cells must not fail the fit.
                continue

    def _refit_model(
        self, added: Sequence[FeatureSpec], sample: RowSample, test_rows: BatchSource
    ) -> Refit:
        split, options = self.model.split, self.options
        specs, actual_name = [*self.specs, *added], self.source.roles.actual
        data = prepare_training_data(
            sample, specs, split, options, actual_name, self.source.parse_options
        )
        refitted = train_models(sample.source, data, split, options)
        before, after = SummaryAccumulator(), SummaryAccumulator()
        predicting = TransformedAccumulator(refitted.predict_test_rows, after)
        test_rows.accumulate(CompositeAccumulator(before, predicting), data.columns)
        names = tuple(map(str, added))
        return Refit(names, compute_scores(before.summary), compute_scores(after.summary))
