"""Run the passes of an evaluation over opened sources."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import cast

from offby.diagnostics.coverage.evaluation import add_coverage
from offby.diagnostics.coverage.results import CoverageEvaluation
from offby.diagnostics.evaluation import build_evaluation, create_slice_analysis
from offby.diagnostics.first_pass import FirstPassStatistics, run_first_pass
from offby.diagnostics.metric_selection import MetricSelection
from offby.diagnostics.results import Evaluation
from offby.execution.reference import label_reference_errors, split_source
from offby.execution.validated_source import ValidatedSource
from offby.io.parsing.columns import ColumnParser
from offby.statistics.clustering import Timeline


@dataclass(frozen=True)
class EvaluationPipeline:
    """The inputs of an evaluation, which can run again for other metrics.

    The reference rows are `reference`, or those of `source` before the time `reference_before`.
    """

    source: ValidatedSource
    seed: int
    features: Collection[str] | None
    coverage: CoverageEvaluation | None
    reference: ValidatedSource | None
    reference_before: object

    def run_passes(self, selection: MetricSelection, *, leads: bool = False) -> Evaluation:
        """Evaluate the metrics of `selection`, and search for leads if `leads` is set."""
        with self.source.table.translate_row_errors():
            current, earlier = self._run_first_pass(self.source, selection), None
            if self.reference_before is not None:
                earlier, current = _split_first_pass(current, self.reference_before, selection)
            elif self.reference:
                with label_reference_errors(), self.reference.table.translate_row_errors():
                    earlier = self._run_first_pass(self.reference, selection)
            analysis = create_slice_analysis(current, self.features) if leads else None
            return add_coverage(build_evaluation(current, analysis, earlier), self.coverage)

    def _run_first_pass(
        self, source: ValidatedSource, selection: MetricSelection
    ) -> FirstPassStatistics:
        return run_first_pass(
            source, source, source.roles, source.other_columns, self.seed, selection
        )


def _split_first_pass(
    whole: FirstPassStatistics, boundary: object, selection: MetricSelection
) -> list[FirstPassStatistics]:
    """Repeat the first pass on the rows before `boundary`, and on the others."""
    parser = cast("ColumnParser", cast("Timeline", whole.dependence.timeline).parser)
    return [
        run_first_pass(
            part, whole.metadata, whole.roles, whole.other_columns, whole.seed, selection
        )
        for part in split_source(whole.source, parser, boundary)
    ]
