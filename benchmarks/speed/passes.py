"""`evaluate` and `fit` with leads on 17 columns, whole process, beside one streaming read."""

from benchmarks.speed.harness import time_cli, time_peer
from benchmarks.speed.result_table import format_ratio
from benchmarks.speed.tables import SyntheticTable

_COMMANDS = {"evaluate": [], "fit": ["--target", "actual", "--features", "x0,x1,x2,x3"]}


def run_benchmark(scale_rows):
    table = SyntheticTable(scale_rows(10_000_000), numeric_count=11, category_count=3)
    for suffix in ("csv", "parquet"):
        path = table.get_path(suffix)
        read_seconds = time_peer("streaming_read", path).seconds
        for command, options in _COMMANDS.items():
            seconds = time_cli(command, path, "--id", "id", *options, budget_seconds=12).seconds
            label = f"`offby {command}`, {table.row_count:,} rows of {suffix}"
            yield format_ratio(label, seconds, "one read", read_seconds)
