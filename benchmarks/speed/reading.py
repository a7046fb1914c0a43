"""`offby score` on a file of six columns, whole process. The peers read only the two they need."""

from benchmarks.speed.harness import PEER_BUDGET_SECONDS, assert_scores_equal, time_cli, time_peer
from benchmarks.speed.result_table import format_bytes, format_ratio, format_speedup
from benchmarks.speed.tables import SyntheticTable

_PANDAS = "pandas and scikit-learn"


def run_benchmark(scale_rows):
    table = SyntheticTable(scale_rows(10_000_000))
    suffixes = ("csv", "parquet", "semicolon.csv")
    offby_runs = {
        suffix: time_cli(
            "score", table.get_path(suffix), "--json", budget_seconds=PEER_BUDGET_SECONDS
        )
        for suffix in suffixes
    }
    for suffix, name, script in (
        ("csv", _PANDAS, ["sklearn_scores", "c"]),
        ("csv", f"{_PANDAS}, pyarrow engine", ["sklearn_scores", "pyarrow"]),
        ("csv", "DuckDB", ["duckdb_query"]),
        ("parquet", _PANDAS, ["sklearn_scores", "pyarrow"]),
        ("parquet", "DuckDB", ["duckdb_query"]),
    ):
        peer_run, label = (
            time_peer(*script, table.get_path(suffix)),
            f"{table.row_count:,} rows of {suffix}",
        )
        assert_scores_equal(offby_runs[suffix].json, peer_run.json)
        yield format_speedup(label, offby_runs[suffix], name, peer_run)
        yield format_ratio(
            "peak memory", offby_runs[suffix].peak_bytes, name, peer_run.peak_bytes, format_bytes
        )

    clean, semicolons = offby_runs["csv"], offby_runs["semicolon.csv"]
    assert_scores_equal(semicolons.json, clean.json)
    yield format_ratio("semicolons, decimal commas", semicolons.seconds, "clean", clean.seconds)
