import pickle
from dataclasses import dataclass

import polars as pl
import pytest
from pyspark import cloudpickle

from benchmarks.simulations.slice_tables import make_planted_table
from offby.aggregation import sample
from offby.batch import Batch
from offby.diagnostics.evaluation import build_evaluation, create_slice_analysis
from offby.diagnostics.first_pass import run_first_pass
from offby.execution.opening import open_source
from tests.slices.tables import make_biased_shop_table


@dataclass
class PartitionedSource:
    """Accumulates partitions separately and merges them in reverse order, as a cluster may."""

    rows: Batch
    partition_size: int

    def accumulate(self, accumulator, columns=()):
        serialized = cloudpickle.dumps(accumulator)
        for start in reversed(range(0, len(self.rows), self.partition_size)):
            partial = pickle.loads(serialized)
            partial.update(self.rows.take_rows(slice(start, start + self.partition_size)))
            accumulator.merge(partial)


def open_table(table, **roles):
    return open_source("actual", "predicted", data=table, missing="raise", options={}, **roles)


def test_leads_do_not_depend_on_partition_size(rng, monkeypatch):
    table, cause_columns = make_planted_table(rng, "label and number", 2.5)
    source = open_table(table)
    rows = run_first_pass(source, source, source.roles, source.other_columns, 0).sample
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 4000)
    leads = []
    for partition_size in (len(rows), 777, 4096):
        partitions = PartitionedSource(rows, partition_size)
        first_pass = run_first_pass(partitions, source, source.roles, source.other_columns, 0)
        assert not first_pass.is_sample_complete
        leads += build_evaluation(first_pass, create_slice_analysis(first_pass)).leads
    expected, *others = leads
    assert (set(expected.columns), len(others)) == (cause_columns, 2)
    for lead in others:
        assert (lead.rows, lead.examples) == (expected.rows, expected.examples)
        assert (lead.gain, *lead.interval) == pytest.approx((expected.gain, *expected.interval))


@pytest.mark.parametrize("roles", [{}, {"time": "stamp2"}, {"group": "amount0"}])
def test_pickled_accumulators_hold_no_rows(rng, roles):
    table = make_biased_shop_table(rng, 20_000)
    table = table.with_columns(baseline=pl.col("actual") + rng.normal(size=20_000))
    source = open_table(table, against="baseline", **roles)
    first_pass = run_first_pass(source, source, source.roles, source.other_columns, 0)
    accumulators = create_slice_analysis(first_pass).accumulators
    assert len(accumulators) == 2
    for accumulator in accumulators:
        assert len(cloudpickle.dumps(accumulator)) < 10_000
