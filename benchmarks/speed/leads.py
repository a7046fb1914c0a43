"""`offby evaluate --html` with leads on a CSV of 15 columns, whole process.

Evidently also writes a page. model-diagnostics writes none, so beside it offby writes none.
The row without offby shows the least that a report built on Polars, NumPy and SciPy could take.
"""

from benchmarks.speed.harness import (
    CACHE_DIRECTORY,
    PEER_BUDGET_SECONDS,
    assert_scores_equal,
    create_peer_environment,
    time_cli,
    time_peer,
)
from benchmarks.speed.result_table import format_bytes, format_ratio, format_speedup
from benchmarks.speed.tables import SyntheticTable


def run_benchmark(scale_rows):
    table = SyntheticTable(scale_rows(1_000_000), numeric_count=10, category_count=3, has_id=False)
    path, page_path, label = (
        table.get_path("csv"),
        CACHE_DIRECTORY / "page.html",
        f"{table.row_count:,} rows",
    )

    python = create_peer_environment("evidently", "evidently==0.7.23", "pandas<3", "pyarrow")
    offby_run = time_cli(
        "evaluate", path, "--json", "--html", page_path, budget_seconds=PEER_BUDGET_SECONDS
    )
    peer_run = time_peer("evidently_report", path, page_path, python=python)
    assert_scores_equal(offby_run.json["scores"], peer_run.json, ("mae", "rmse", "r2"))
    yield format_speedup(
        f"{label}, with a page", offby_run, "Evidently's regression report", peer_run
    )
    yield format_ratio(
        "peak memory", offby_run.peak_bytes, "Evidently", peer_run.peak_bytes, format_bytes
    )
    lower_bound = time_peer("read_only", path)
    yield format_speedup(
        "no offby: the imports and one `read_csv`", lower_bound, "Evidently", peer_run
    )

    python = create_peer_environment("model-diagnostics", "model-diagnostics==1.5.0")
    offby_run = time_cli("evaluate", path, "--json", budget_seconds=PEER_BUDGET_SECONDS)
    peer_run = time_peer("bias_by_feature", path, python=python)
    assert_scores_equal(offby_run.json["scores"], peer_run.json, ("bias",))
    yield format_speedup(label, offby_run, "model-diagnostics' `compute_bias`", peer_run)
    yield format_ratio(
        "peak memory", offby_run.peak_bytes, "model-diagnostics", peer_run.peak_bytes, format_bytes
    )
