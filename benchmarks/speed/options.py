"""What options add to `evaluate`: in process on a Polars frame, and for `--html` whole process."""

import offby
from benchmarks.speed.harness import CACHE_DIRECTORY, time_call, time_cli
from benchmarks.speed.result_table import format_bytes, format_ratio, format_row
from benchmarks.speed.tables import SyntheticTable


def run_benchmark(scale_rows):
    frame = SyntheticTable(scale_rows(1_000_000), baseline_count=3).build_frame()

    def time_evaluate(**options):
        return time_call(offby.evaluate, data=frame, id="id", leads=False, **options).seconds

    base_seconds, name = time_evaluate(), f"{len(frame):,} rows, no leads"
    yield format_ratio("one baseline", time_evaluate(against="r0"), name, base_seconds)
    yield format_ratio(
        "three baselines", time_evaluate(against=["r0", "r1", "r2"]), name, base_seconds
    )
    for option, column in {"by": "c0", "group": "c0", "time": "x0", "sample_weight": "r1"}.items():
        yield format_ratio(f"`{option}=`", time_evaluate(**{option: column}), name, base_seconds)

    path = SyntheticTable(len(frame), numeric_count=10, category_count=3, has_id=False).get_path(
        "csv"
    )
    page_path = CACHE_DIRECTORY / "page.html"
    text_run, html_run = (time_cli("evaluate", path, *html) for html in ([], ["--html", page_path]))
    yield format_ratio("`--html`, CSV of 15 columns", html_run.seconds, "without", text_run.seconds)
    yield format_row("the page", format_bytes(page_path.stat().st_size))
