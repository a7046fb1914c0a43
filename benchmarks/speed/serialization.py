"""Passes over a table of 15 columns, and the largest pickled accumulator of any pass.

An accumulator reaches its full size after a few hundred thousand rows, so this is also the size of
a Spark task's result, and of the merged result that reaches the driver.
"""

from unittest import mock

from pyspark import cloudpickle

import offby
from benchmarks.speed.result_table import format_bytes, format_row
from benchmarks.speed.tables import SyntheticTable
from offby.execution.validated_source import ValidatedSource


def run_benchmark(scale_rows):
    frame = SyntheticTable(
        scale_rows(400_000), numeric_count=8, category_count=3, baseline_count=1
    ).build_frame()
    features = [name for name in frame.columns if name.startswith("x")]

    def fit_model(**options):
        offby.fit("actual", features, data=frame, id="id", **options)

    for label, job in {
        "`score`": lambda: offby.score(data=frame),
        "`score_by`, 12 groups": lambda: offby.score_by(data=frame, by="c0"),
        "`score_by`, a group for each row": lambda: offby.score_by(data=frame, by="id"),
        "`evaluate`": lambda: offby.evaluate(data=frame, id="id"),
        "`evaluate`, a baseline and `group=`": lambda: offby.evaluate(
            data=frame, id="id", against="r0", group="x0"
        ),
        "`fit`, no leads": lambda: fit_model(leads=False),
        "`fit`, one refit": fit_model,
    }.items():
        sent, returned = _measure_pickle_sizes(job)
        largest = f"{format_bytes(max(sent))} out, {format_bytes(max(returned))} back"
        yield format_row(label, f"passes: {len(sent)}; {largest}")


def _measure_pickle_sizes(job):
    sent, returned, accumulate = [], [], ValidatedSource.accumulate

    def record_sizes(source, accumulator, *columns):
        sent.append(len(cloudpickle.dumps(accumulator)))
        accumulate(source, accumulator, *columns)
        returned.append(len(cloudpickle.dumps(accumulator)))

    with mock.patch.object(ValidatedSource, "accumulate", record_sizes):
        job()
    return sent, returned
