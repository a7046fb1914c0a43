"""Time a call or a whole process, and check that offby and a peer agree."""

import json
import math
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE_DIRECTORY = Path(__file__).parent
CACHE_DIRECTORY = SOURCE_DIRECTORY.parents[1] / ".bench"
SCORE_NAMES = ("mae", "mse", "rmse", "r2")
PEER_BUDGET_SECONDS = 30  # for offby and for the peer in a whole-process comparison


@dataclass(frozen=True)
class Measurement:
    seconds: float
    result: Any
    peak_bytes: int = 0  # peak resident size
    anonymous_bytes: int = 0  # the peak excluding mapped files, sampled every 10 ms

    @property
    def json(self):
        return json.loads(self.result)


def scale_rows_down(row_count):
    return min(row_count, max(row_count // 1000, 200))


def measure_fastest(measure_once, max_run_count, budget_seconds):
    """Return the fastest of up to `max_run_count` runs that start within `budget_seconds`."""
    runs = [measure_once()]
    while len(runs) < max_run_count and sum(run.seconds for run in runs) < budget_seconds:
        runs.append(measure_once())
    return min(runs, key=lambda run: run.seconds)


def time_call(function, *arguments, budget_seconds=1.5, **options):
    """Time a call in this process."""

    def measure_once():
        start = time.perf_counter()
        result = function(*arguments, **options)
        return Measurement(time.perf_counter() - start, result)

    return measure_fastest(measure_once, 200, budget_seconds)


def time_process(*command, budget_seconds=3.0, thread_count=None):
    """Time a whole process. Its result is its standard output."""
    thread_limits = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), str(thread_count))
    monitored_command = [
        sys.executable,
        "-I",
        "-S",
        SOURCE_DIRECTORY / "monitor.py",
        *map(str, command),
    ]
    environment = os.environ | (thread_limits if thread_count else {})

    def measure_once():
        process = subprocess.run(monitored_command, capture_output=True, text=True, env=environment)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{process.stdout}{process.stderr}")
        return Measurement(result=process.stdout, **json.loads(process.stderr.splitlines()[-1]))

    return measure_fastest(measure_once, 7, budget_seconds)


def time_cli(*arguments, **options):
    return time_process(Path(sys.executable).with_name("offby"), *arguments, **options)


def time_peer(script, *arguments, python=sys.executable):
    return time_process(
        python,
        SOURCE_DIRECTORY / "peers" / f"{script}.py",
        *arguments,
        budget_seconds=PEER_BUDGET_SECONDS,
    )


def create_peer_environment(name, *requirements):
    """Install `requirements` in the cached virtual environment `name`, and return its Python."""
    directory, uv = CACHE_DIRECTORY / name, [sys.executable, "-m", "uv", "--quiet"]
    python, marker_path = directory / "bin" / "python", directory / ".ready"
    if not marker_path.exists() or marker_path.read_text() != repr(requirements):
        subprocess.run(
            [*uv, "venv", "--allow-existing", "--python", sys.executable, directory], check=True
        )
        subprocess.run([*uv, "pip", "install", "--python", python, *requirements], check=True)
        compile_libraries(python)
        marker_path.write_text(repr(requirements))
    return python


def compile_libraries(python):
    directory = "sysconfig.get_path('purelib')"
    code = f"import compileall, sysconfig; compileall.compile_dir({directory}, quiet=2, workers=0)"
    subprocess.run([python, "-W", "ignore", "-c", code], check=True)


def assert_scores_equal(actual, expected, names=SCORE_NAMES, tolerance=1e-9):
    """Compare the scores `names` of two objects or dictionaries."""
    for name in names:
        actual_value, expected_value = (
            scores[name] if isinstance(scores, dict) else getattr(scores, name)
            for scores in (actual, expected)
        )
        if not math.isclose(actual_value, expected_value, rel_tol=tolerance, abs_tol=1e-12):
            raise AssertionError(f"{name} differs: {actual_value} != {expected_value}")


def describe_hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0))
    return (
        f"{model[1] if model else os.uname().machine}, {cores} cores, {memory_bytes / 1e9:.0f} GB"
    )
