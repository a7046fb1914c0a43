"""Whole processes that have next to nothing to compute."""

import sys

from benchmarks.speed.harness import CACHE_DIRECTORY, time_cli, time_process
from benchmarks.speed.result_table import format_ratio
from benchmarks.speed.tables import SyntheticTable


def time_python(code, **options):
    return time_process(sys.executable, "-c", code, **options)


def run_benchmark(_scale_rows):
    path, model_path, page_path = (
        SyntheticTable(10).get_path("csv"),
        CACHE_DIRECTORY / "model.json",
        CACHE_DIRECTORY / "page.html",
    )
    peer_seconds = time_python("import sklearn.metrics", budget_seconds=4).seconds

    def compare_with_sklearn(label, offby_run):
        return format_ratio(label, offby_run.seconds, "`import sklearn.metrics`", peer_seconds)

    yield compare_with_sklearn("`import offby`", time_python("import offby"))
    yield compare_with_sklearn(
        "the import and a first `score`", time_python("import offby; offby.score([1], [2])")
    )
    yield compare_with_sklearn("`offby evaluate`, ten rows", time_cli("evaluate", path))
    for label, arguments in {
        "`offby --version`": ["--version"],
        "`offby score`, ten rows": ["score", path],
        "`offby check`, ten rows": ["check", path, "--max-mae", 1000],
        "`offby fit`, ten rows": [
            "fit",
            path,
            "--target",
            "actual",
            "--features",
            "x0",
            "--save",
            model_path,
        ],
        "`offby predict`, ten rows": [
            "predict",
            model_path,
            path,
            "--out",
            CACHE_DIRECTORY / "out.csv",
        ],
        "`offby demo`": ["demo"],
        "`offby learn --html`": ["learn", "--html", page_path],
    }.items():
        yield compare_with_sklearn(label, time_cli(*arguments, budget_seconds=1))
