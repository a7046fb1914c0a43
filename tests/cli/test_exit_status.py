"""Status 1 means only that a check failed, and no failure destroys a file."""

import os
import signal
import subprocess
import sys

import polars as pl
import pytest

import offby

TABLE = "actual,predicted\n1,2\n2,2\n4,3\n"
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")


@pytest.fixture
def table_path(tmp_path):
    (path := tmp_path / "t.csv").write_text(TABLE)
    return path


@pytest.mark.parametrize(
    "flags", [["--predicted", "actual", "--predicted=predicted"], ["--seed", "0", "--seed", "0"]]
)
def test_repeated_flag_is_rejected(flags, table_path, run_cli):
    result = run_cli("evaluate", table_path, *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{flags[0]} was given twice" in result.stderr


@pytest.mark.parametrize("error", [ZeroDivisionError, pl.exceptions.PanicException])
def test_unexpected_exception_exits_with_3(error, table_path, run_cli, monkeypatch):
    def raise_error(*args, **kwargs):
        raise error

    monkeypatch.setattr(offby, "evaluate", raise_error)
    result = run_cli("check", table_path)
    assert result.returncode == 3
    assert error.__name__ in result.stderr


@posix_only
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", ">/dev/full 2>/dev/full"])
def test_unwritable_standard_output_exits_with_2(redirection, table_path):
    script = f'"$0" -m offby check "$1" --max-mae 5 {redirection}'
    result = subprocess.run(["sh", "-c", script, sys.executable, table_path], capture_output=True)
    assert result.returncode == 2
    assert result.stderr.startswith(b"Standard output") or "2>" in redirection


def test_redirected_markdown_is_utf8_in_any_locale(table_path):
    command = [sys.executable, "-m", "offby", "score", table_path, "--markdown"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "R²".encode() in subprocess.run(command, capture_output=True, env=environment).stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["learn", "--html"],
        ["demo", "--html"],
        ["fit", "other.csv", "--target", "actual", "--features", "predicted", "--save"],
    ],
)
def test_output_does_not_replace_file_of_another_format(arguments, table_path, run_cli):
    table_path.with_name("other.csv").write_text(TABLE)
    result = run_cli(*arguments, table_path)
    assert (result.returncode, table_path.read_text()) == (2, TABLE)
    assert "is not replaced" in result.stderr


def test_output_replaces_earlier_output_with_any_suffix(table_path, run_cli):
    outputs = ["--save", "model.v1", "--html", "page"]
    arguments = ["fit", table_path, "--target", "actual", "--features", "predicted", *outputs]
    assert [run_cli(*arguments).returncode for _ in range(2)] == [0, 0]


def test_output_does_not_replace_standard_input(table_path, run_cli):
    path = table_path.rename(table_path.with_suffix(".html"))
    with path.open() as stdin:
        result = run_cli("evaluate", "-", "--html", path, stdin=stdin)
    assert (result.returncode, path.read_text()) == (2, TABLE)


# Blocks in each batch after the first, by which time the output is being written.
SLOW_PREDICT = """
import sys, time
from offby.cli import main
from offby.models import prediction

def require_finite(predicted, frame, calls=[]):
    if calls:
        print(flush=True)
        time.sleep(0.5)
    calls.append(frame.height)
    return predicted

prediction.require_finite = require_finite
main()
"""


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_sigterm_removes_temporary_files(name, tmp_path):
    offby.fit("y", "x", data={"x": [0, 1, 2], "y": [1, 3, 5]}).model.save(tmp_path / "model.json")
    pl.select(x=pl.int_range(3_000_000)).write_parquet(tmp_path / "in.parquet")
    (tmp_path / name).write_text("previous")
    paths = set(tmp_path.iterdir())
    command = [sys.executable, "-c", SLOW_PREDICT, "predict", "model.json", "in.parquet"]
    with subprocess.Popen(
        [*command, "--out", name], cwd=tmp_path, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        assert set(tmp_path.iterdir()) > paths
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert set(tmp_path.iterdir()) == paths
    assert (tmp_path / name).read_text() == "previous"


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_failed_write_exits_with_2(name, tmp_path, run_cli):
    import resource

    offby.fit("y", "x", data={"x": [0, 1, 2], "y": [1, 3, 5]}).model.save(tmp_path / "model.json")
    pl.select(x=pl.int_range(100_000).sqrt()).write_parquet(tmp_path / "in.parquet")
    result = run_cli(
        "predict", "model.json", "in.parquet", "--out", name,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )  # fmt: skip
    assert result.returncode == 2
    assert result.stderr.startswith(f"{name} cannot be written")
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "in.parquet"}
