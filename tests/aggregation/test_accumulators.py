"""An accumulator is independent of batch size, batch order, pickling and merge order."""

import pickle

import numpy as np
import polars as pl
import pytest

import offby
from offby.aggregation import grouped, sample
from offby.aggregation.accumulator import SumAccumulator
from offby.aggregation.grouped import GroupedSummaryAccumulator
from offby.aggregation.hashing import hash_integers
from offby.aggregation.sample import SampleAccumulator
from offby.aggregation.summaries import SummaryAccumulator
from offby.aggregation.top_rows import GroupTopRowAccumulator, TopRowsAccumulator
from offby.batch import ACTUAL, PREDICTED, ROW_INDEX, ROW_LOCATOR, WEIGHT, Batch
from offby.diagnostics.groups import create_key_selector
from offby.metrics.scores import compute_scores

BATCH_SIZES = [1, 7, 100, 400]
select_keys = create_key_selector(["key"])


def create_batch(error, weight=None, **columns):
    rows = np.arange(len(error))
    actual = (rows * 7 % 11).astype(float)
    reserved = {ACTUAL: actual, PREDICTED: actual - error, ROW_INDEX: rows, ROW_LOCATOR: rows}
    return Batch(pl.DataFrame(reserved | columns | ({} if weight is None else {WEIGHT: weight})))


def accumulate(create, batch, size):
    """Distribute shuffled batches over three accumulators, and merge their pickled copies."""
    starts = np.random.default_rng(size).permutation(np.arange(0, len(batch), size))
    total = create()
    workers = [total.create_empty() for _ in range(3)]
    for index, start in enumerate(starts):
        workers[index % 3].update(batch.take_rows(slice(start, start + size)))
    for worker in workers:
        total.merge(pickle.loads(pickle.dumps(worker)))
    return total


def generate_errors(rows=400):
    return np.random.default_rng(0).normal(size=rows)


def count_rows(batch):
    return len(batch)


@pytest.mark.parametrize("size", BATCH_SIZES)
def test_sums_and_moments_merge(size):
    batch = create_batch(generate_errors(), key=np.arange(400) % 5)
    assert accumulate(lambda: SumAccumulator(count_rows), batch, size).total == 400
    assert accumulate(SummaryAccumulator, batch, size).moments.mae == pytest.approx(
        abs(generate_errors()).mean()
    )
    keys, [summary] = accumulate(
        lambda: GroupedSummaryAccumulator(select_keys), batch, size
    ).sort_groups()
    assert keys["key"].to_list() == [0, 1, 2, 3, 4]
    assert summary.moments.mae == pytest.approx(abs(generate_errors()).reshape(80, 5).mean(axis=0))
    assert summary.moments.standard_deviation == pytest.approx(
        batch.actual.reshape(80, 5).std(axis=0)
    )
    worst = accumulate(
        lambda: GroupTopRowAccumulator(select_keys, batch.frame.columns), batch, size
    ).sort_rows()
    assert (worst.row_index // 5 == abs(generate_errors()).reshape(80, 5).argmax(axis=0)).all()


def test_group_count_limit_raises(monkeypatch):
    monkeypatch.setattr(grouped, "MAX_GROUPS", 3)
    with pytest.raises(offby.InputError, match="more than 3 groups"):
        offby.score_by([1, 2, 3, 4], [1, 2, 3, 4], by=[1, 2, 3, 4])


@pytest.mark.parametrize("size", BATCH_SIZES)
def test_top_rows_remainder_is_exact_with_huge_row(size):
    error = generate_errors()
    error[123] = 1e200
    worst = accumulate(lambda: TopRowsAccumulator(10, None, 0), create_batch(error), size)
    order = np.argsort(-abs(error))
    assert worst.rows.row_index.tolist() == order[:10].tolist()
    assert compute_scores(worst.remainder).mse == pytest.approx(
        (error[order[10:]] ** 2).mean(), rel=1e-12
    )
    assert compute_scores(worst.compute_moments_excluding(slice(1))).mse == pytest.approx(
        (error[order[1:]] ** 2).mean()
    )


@pytest.mark.parametrize("size", BATCH_SIZES)
@pytest.mark.parametrize(
    "error", [np.zeros(400), np.round(generate_errors() / 2)], ids=["perfect", "whole"]
)
def test_top_rows_ties_are_independent_of_batching(size, error):
    batch = create_batch(error)
    whole, batched = (
        accumulate(lambda: TopRowsAccumulator(10, None, 0), batch, s) for s in (400, size)
    )
    assert batched.rows.row_index.tolist() == whole.rows.row_index.tolist()
    assert abs(batched.rows.error).tolist() == sorted(abs(error), reverse=True)[:10]
    assert batched.remainder.row_count == 390


def test_top_rows_rank_by_weighted_squared_error():
    batch = create_batch(np.array([1e6, 3.0, 2.0, 1.0]), np.array([0.0, 1.0, 4.0, 1.0]))
    assert accumulate(lambda: TopRowsAccumulator(3, None, 0), batch, 1).rows.row_index.tolist() == [
        2,
        1,
        3,
    ]


def test_sample_holds_all_rows_of_small_table():
    batch = create_batch(generate_errors())
    assert (
        accumulate(lambda: SampleAccumulator(0), batch, 7).collect_rows().frame.equals(batch.frame)
    )


@pytest.mark.parametrize("size", BATCH_SIZES)
def test_sample_holds_rows_with_smallest_hashes(monkeypatch, size):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 50)
    sampler = accumulate(lambda: SampleAccumulator(3), create_batch(generate_errors()), size)
    expected = np.argsort(hash_integers(np.arange(400) // 2, 3, "sample"))[:50]
    assert sampler.collect_rows().row_index.tolist() == sorted(expected)
    assert sampler.row_count == 400


@pytest.mark.parametrize("cell", ["x" * 1000, b"x" * 1000, [0.5] * 125], ids=type)
def test_sample_respects_byte_limit(monkeypatch, cell):
    monkeypatch.setattr(sample, "MAX_SAMPLE_BYTES", 50_000)
    batch = create_batch(generate_errors(), wide=[cell, None] * 200)
    whole, batched = (
        accumulate(lambda: SampleAccumulator(0), batch, size).collect_rows() for size in (400, 7)
    )
    assert batched.row_index.tolist() == whole.row_index.tolist()
    assert 30 < batched.frame["wide"].count() <= 50


def test_retained_rows_release_string_buffers(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 100)
    texts = {"^a name like a pattern$": [f"{row:01000}" for row in range(20_000)]}
    batch = create_batch(generate_errors(20_000), **texts)
    sampler, worst = SampleAccumulator(0), TopRowsAccumulator(100, None, 0)
    for accumulator in (sampler, worst):
        accumulator.update(batch)
    for rows in (sampler.collect_rows(), worst.rows):
        buffer_size = rows.frame.to_arrow(
            compat_level=pl.CompatLevel.newest()
        ).get_total_buffer_size()
        assert 100_000 <= buffer_size < 300_000


def test_sample_keeps_one_oversized_row(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_BYTES", 100)
    assert (
        len(
            accumulate(
                lambda: SampleAccumulator(0), create_batch(generate_errors(1), wide=["x" * 1000]), 1
            ).collect_rows()
        )
        == 1
    )


def test_hashes_are_uncorrelated_across_seeds_and_salts():
    bits = [
        hash_integers(np.arange(10_000), *key) & 1
        for key in ((0, "a"), (1, "a"), (-1, "a"), (0, "b"))
    ]
    assert np.corrcoef(bits) == pytest.approx(np.eye(4), abs=0.04)
