"""Wide and text-heavy tables, whole process. A cell of text holds 20 words."""

from itertools import pairwise

from benchmarks.speed.harness import time_cli
from benchmarks.speed.result_table import format_bytes, format_duration, format_ratio, format_row
from benchmarks.speed.tables import SyntheticTable

_FIT = ["--target", "actual", "--features", "x0,x1,c0"]


def run_benchmark(scale_rows):
    row_count = scale_rows(20_000)
    for suffix in ("parquet", "csv"):
        runs = {}
        for column_count in (20, 200, 2000):
            table = SyntheticTable(
                row_count,
                numeric_count=column_count * 9 // 10 - 3,
                category_count=column_count // 10,
            )
            runs[column_count] = time_cli(
                "evaluate", table.get_path(suffix), "--id", "id", budget_seconds=1
            )
        for smaller_count, column_count in pairwise(runs):
            label = f"`evaluate`, {row_count:,} rows by {column_count:,} columns of {suffix}"
            yield format_ratio(
                label,
                runs[column_count].seconds,
                f"{smaller_count} columns",
                runs[smaller_count].seconds,
            )
        yield format_row("anonymous memory", format_bytes(runs[2000].anonymous_bytes))

    table = SyntheticTable(scale_rows(1_000_000), text_count=3)
    for suffix in ("parquet", "csv"):
        for command, *options in (["score"], ["evaluate"], ["fit", *_FIT]):
            offby_run = time_cli(
                command, table.get_path(suffix), "--id", "id", *options, budget_seconds=0
            )
            label = f"`{command}`, {table.row_count:,} rows with 3 text columns, {suffix}"
            yield format_row(
                label,
                f"{format_duration(offby_run.seconds)}, {format_bytes(offby_run.anonymous_bytes)}",
            )

    small_run, large_run = (
        time_cli(
            "evaluate",
            SyntheticTable(scale_rows(row_count), text_count=3).get_path("csv"),
            "--no-leads",
            budget_seconds=0,
        )
        for row_count in (500_000, 5_000_000)
    )
    label = f"memory of `evaluate --no-leads`, {scale_rows(5_000_000):,} such rows, csv"
    yield format_ratio(
        label,
        large_run.anonymous_bytes,
        "a tenth of the rows",
        small_run.anonymous_bytes,
        format_bytes,
    )
