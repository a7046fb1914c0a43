"""Ten times the rows, in one file of six columns: whole process, on two threads, run once.

Memory is the peak resident size. Anonymous memory excludes mapped files, such as libraries.
"""

from benchmarks.speed.harness import CACHE_DIRECTORY, time_cli
from benchmarks.speed.result_table import format_bytes, format_ratio, format_row
from benchmarks.speed.tables import SyntheticTable

_MODEL_PATH, _PAGE_PATH, _OUTPUT_PATH = (
    CACHE_DIRECTORY / "model.json",
    CACHE_DIRECTORY / "page.html",
    CACHE_DIRECTORY / "out.parquet",
)
_COMMANDS = {
    "score": lambda path: ["score", path],
    "evaluate --html": lambda path: ["evaluate", path, "--id", "id", "--html", _PAGE_PATH],
    "check": lambda path: ["check", path],
    "fit": lambda path: [
        "fit", path, "--target", "actual", "--features", "x0,x1", "--save", _MODEL_PATH,
    ],
    "predict": lambda path: ["predict", _MODEL_PATH, path, "--out", _OUTPUT_PATH],
}  # fmt: skip


def run_benchmark(scale_rows):
    peaks = []
    for suffix, row_count in (
        ("parquet", scale_rows(100_000_000)),
        ("csv", scale_rows(10_000_000)),
    ):
        paths = [SyntheticTable(count).get_path(suffix) for count in (row_count // 10, row_count)]
        for name, build_arguments in _COMMANDS.items():
            small, large = (
                time_cli(*build_arguments(path), budget_seconds=0, thread_count=2) for path in paths
            )
            label, reference_label = (
                f"`{name}`, {row_count:,} rows of {suffix}",
                "a tenth of the rows",
            )
            yield format_ratio(label, large.seconds, reference_label, small.seconds)
            yield format_ratio(
                "peak memory", large.peak_bytes, reference_label, small.peak_bytes, format_bytes
            )
            yield format_ratio(
                "anonymous memory",
                large.anonymous_bytes,
                reference_label,
                small.anonymous_bytes,
                format_bytes,
            )
            peaks.append(large.peak_bytes)
    yield format_row("maximum peak memory", format_bytes(max(peaks)))
    _OUTPUT_PATH.unlink()
