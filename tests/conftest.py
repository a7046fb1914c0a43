import io
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest
from hypothesis import HealthCheck, settings

from offby.cli import run_command

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def run_cli(tmp_path):
    """Run the command line in `tmp_path`: in a subprocess if given options of `subprocess.run`."""

    def run_arguments(*arguments, **options):
        argv = list(map(str, arguments))
        if options:
            command = [sys.executable, "-m", "offby", *argv]
            return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        stdout, stderr = io.StringIO(), io.StringIO()
        with chdir(tmp_path), redirect_stdout(stdout), redirect_stderr(stderr):
            try:
                status = run_command(argv)
            except SystemExit as error:  # raised by argparse
                status = error.code
        return subprocess.CompletedProcess(argv, status, stdout.getvalue(), stderr.getvalue())

    return run_arguments
