"""The scores, intervals and ranks of every model in each of several sets of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from offby.array_types import IntegerArray
from offby.batch import Batch
from offby.diagnostics.comparing.ranking import Ranking, compute_losses, rank_models
from offby.diagnostics.first_pass import FirstPassStatistics
from offby.diagnostics.groups import format_group_keys
from offby.diagnostics.metric_selection import MetricSelection
from offby.metrics.scores import Scores, compute_scores
from offby.metrics.summary import MetricSummary
from offby.statistics.influence import InfluenceAccumulator
from offby.statistics.paired import ALPHA


@dataclass(frozen=True, eq=False)
class Breakdown:
    """One row of `keys` for each set of rows. `influences` must be filled by a pass over them."""

    keys: pl.DataFrame
    model_names: Sequence[str]
    selection: MetricSelection
    influences: InfluenceAccumulator
    alpha: float  # corrected for the number of tests in all sets

    @classmethod
    def from_summaries(
        cls,
        first_pass: FirstPassStatistics,
        keys: pl.DataFrame,
        summaries: Sequence[MetricSummary],
        assign_groups: Callable[[Batch], IntegerArray],
        *,
        is_leaderboard: bool,
    ) -> Self:
        """Compare the other models with the first or, in a leaderboard, with each set's best."""
        selection = first_pass.selection
        influences = InfluenceAccumulator(
            summaries,
            first_pass.fine_clusterings,
            metrics=(),
            paired_metrics=selection.compared,
            assign_groups=assign_groups,
            reference_model=(
                compute_losses(selection.primary, summaries).argmin(axis=0) if is_leaderboard else 0
            ),
        )
        test_count = len(keys) * count_tests(len(summaries), is_leaderboard=is_leaderboard)
        return cls(keys, first_pass.model_names, selection, influences, ALPHA / test_count)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def labels(self) -> list[str]:
        """The keys of each set, as text."""
        return format_group_keys(self.keys)

    def compute_scores(self, index: int) -> list[Scores]:
        """Return the scores of each model in the set at `index`."""
        summaries = (summary.select_groups(index) for summary in self.influences.summaries)
        return [compute_scores(summary, 0, self.selection.requested) for summary in summaries]

    def rank_models(self, index: int) -> Ranking:
        """Return the results in the set at `index`."""
        sums = self.influences.collect_sums(index)
        return rank_models(self.model_names, sums, self.selection, self.alpha)

    def list_worst_indices(self, count: int) -> list[int]:
        """Return the indices of the `count` sets in which the first model has the largest loss."""
        [losses] = compute_losses(self.selection.primary, self.influences.summaries[:1])
        order = np.argsort(np.where(np.isinf(losses), np.inf, -losses), kind="stable")
        return list(map(int, order[:count]))


def count_tests(model_count: int, *, is_leaderboard: bool) -> int:
    """Return the Bonferroni factor. The best model is picked afterwards, so every pair counts."""
    return max(1, model_count * (model_count - 1) // 2 if is_leaderboard else model_count - 1)
