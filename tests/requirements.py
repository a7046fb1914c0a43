"""External requirements of some tests. If one is missing, the test skips, or fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PUBLIC_DATA = Path(os.environ.get("OFFBY_TEST_DATA", ROOT.parent / "shared" / "data"))


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def get_public_data_path(name):
    """Return the path of a public data set."""
    if not (path := PUBLIC_DATA / name).exists():
        skip_or_fail(f"{name} is not in {PUBLIC_DATA}; set OFFBY_TEST_DATA")
    return path


def find_program(name):
    """Return the path of a program."""
    if not (path := shutil.which(name)):
        skip_or_fail(f"{name} is not installed")
    return path
