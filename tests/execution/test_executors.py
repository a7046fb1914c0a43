import json
import threading

import numpy as np
import polars as pl
import pytest

import offby
from offby.aggregation.accumulator import SumAccumulator
from offby.execution import opening
from offby.execution.executors import SerialExecutor, ThreadedExecutor
from offby.io.prefetch import prefetch_map

EXECUTORS = [SerialExecutor(), ThreadedExecutor(5)]


@pytest.fixture
def set_executor(monkeypatch):
    """Split tables into frames of 300 rows, and return a function that selects the executor."""
    monkeypatch.setattr("offby.io.formats.frames.compute_batch_size", lambda column_count: 300)
    monkeypatch.setattr("offby.aggregation.sample.MAX_SAMPLE_ROWS", 1000)
    return lambda executor: monkeypatch.setattr(opening, "create_local_executor", lambda: executor)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, shop = random.normal(size=3000), random.choice(list("abcde"), 3000)
    y = 3 * x + 2 * (shop == "a") + random.normal(size=3000)
    columns = {"y": y, "p": 3 * x, "old": 2 * x, "x": x, "shop": shop, "w": random.random(3000)}
    return pl.DataFrame(columns).with_row_index("day")


def run_evaluate(table):
    options = {"against": "old", "by": "shop", "sample_weight": "w", "time": "day"}
    return offby.evaluate("y", "p", data=table, **options)


def run_fit(table):
    return offby.fit("y", "x", data=table["y", "x", "shop"], folds=3)


@pytest.mark.parametrize("run", [run_evaluate, run_fit])
def test_result_is_identical_for_any_thread_count(table, set_executor, run):
    documents = set()
    for executor in EXECUTORS:
        set_executor(executor)
        documents.add(json.dumps(run(table).to_dict()))
    assert len(documents) == 1


def test_merged_frames_match_numpy(table, set_executor):
    set_executor(ThreadedExecutor(3))
    report, errors = run_evaluate(table), (table["y"] - table["p"]).abs().to_numpy()
    assert report.scores.mae == pytest.approx(np.average(errors, weights=table["w"]), rel=1e-12)
    assert report.worst[0].id == f"index {(errors**2 * table['w'].to_numpy()).argmax()}"


def test_frames_are_accumulated_concurrently(table, set_executor):
    set_executor(ThreadedExecutor(3))
    barrier = threading.Barrier(3, timeout=60)

    def count_rows(batch):
        if batch.row_index[0]:  # the other nine frames pass only in threes
            barrier.wait()
        return len(batch)

    source = opening.open_source("y", "p", data=table, missing="raise", options={})
    source.accumulate(counter := SumAccumulator(count_rows))
    assert counter.total == 3000


@pytest.mark.parametrize("executor", EXECUTORS)
def test_first_invalid_row_is_reported(table, set_executor, executor):
    set_executor(executor)
    invalid = table.with_columns(table["y"].clone().scatter([700, 1000], None))
    with pytest.raises(offby.InputError, match="index 700"):
        offby.score("y", "p", data=invalid)


def test_prefetch_map_raises_errors_in_serial_order():
    def iter_items():
        yield from (1, 0)
        raise OSError

    with pytest.raises(ZeroDivisionError):
        list(prefetch_map(lambda item: 1 / item, iter_items(), 4))
