"""Print a Markdown table for each topic: python -m benchmarks.speed [--quick] [TOPIC...]."""

import argparse
import compileall
import os
import platform
import sys
import time
from importlib import import_module, metadata
from pathlib import Path

TOPICS = (
    "score", "metrics", "groups", "intervals", "startup", "reading", "passes",
    "leads", "options", "fit", "rows", "shapes",
    "backtests", "inputs", "spark", "serialization",
)  # fmt: skip
LIBRARIES = (
    "numpy", "polars", "scipy", "scikit-learn", "pandas", "duckdb", "statsmodels", "pyspark",
)  # fmt: skip


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--quick", action="store_true", help="use small sizes, as a smoke test")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(TOPICS):
        parser.error(f"unknown topic {min(unknown)}; choose from {', '.join(TOPICS)}")

    # These variables restrict OpenBLAS to slower kernels. NumPy reads them on import.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    from benchmarks.speed import harness, result_table

    # Without bytecode, imports look two to three times slower than they are.
    compileall.compile_dir(Path(import_module("offby").__file__).parent, quiet=2)
    harness.compile_libraries(sys.executable)

    versions = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
    print(f"{harness.describe_hardware()}; Python {platform.python_version()}, {versions}.")
    for name in arguments.topics or TOPICS:
        topic, start = import_module(f"benchmarks.speed.{name}"), time.perf_counter()
        print(f"\n## {name}\n\n{topic.__doc__.strip()}\n\n{result_table.HEADER}")
        for row in topic.run_benchmark(harness.scale_rows_down if arguments.quick else int):
            print(row, flush=True)
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
