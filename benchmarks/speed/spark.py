"""`offby.score` on a Spark DataFrame read from Parquet, on a local Spark with two cores.

Through its Python interface, `RegressionEvaluator` makes one pass for each score.
"""

import shutil
import tempfile

from pyspark.ml.evaluation import RegressionEvaluator

import offby
from benchmarks.speed.harness import SCORE_NAMES, assert_scores_equal, time_call
from benchmarks.speed.result_table import format_row, format_speedup
from benchmarks.speed.tables import SyntheticTable
from tests.spark.session import start_local_spark


def score_with_spark_ml(data):
    evaluator = RegressionEvaluator(labelCol="actual", predictionCol="predicted")
    return {name: evaluator.evaluate(data, {evaluator.metricName: name}) for name in SCORE_NAMES}


def run_benchmark(scale_rows):
    if not shutil.which("java"):
        yield format_row("not measured", "Java is not installed")
        return
    with tempfile.TemporaryDirectory() as directory, start_local_spark(directory) as spark:
        small, data = (
            spark.read.parquet(str(SyntheticTable(scale_rows(row_count)).get_path("parquet")))
            for row_count in (100_000, 10_000_000)
        )
        # Start the Python workers, and let the JVM compile both sides' code.
        offby.score(data=small)
        score_with_spark_ml(small)
        offby_run, peer_run = (
            time_call(offby.score, data=data, budget_seconds=6),
            time_call(score_with_spark_ml, data, budget_seconds=12),
        )
    assert_scores_equal(offby_run.result, peer_run.result)
    yield format_speedup(
        f"{offby_run.result.n:,} rows", offby_run, "`RegressionEvaluator`", peer_run
    )
