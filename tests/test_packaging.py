"""The package works when installed outside the checkout, with only its declared dependencies."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.datasets import load_ames
from tests.requirements import ROOT, find_program

UV = [sys.executable, "-m", "uv", "--quiet"]


def run_command(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build_wheel(directory):
    run_command(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", directory, ROOT
    )
    return next(directory.glob("*.whl"))


def create_git_url(directory):
    shutil.copytree(ROOT / "src", directory / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    git = [find_program("git"), "-C", directory, "-c", "user.name=test", "-c", "user.email=test"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Copy"]):
        run_command(*git, *step)
    return f"git+{directory.as_uri()}"


@pytest.mark.parametrize("package", [build_wheel, create_git_url])
def test_installed_package_evaluates_ames(package, tmp_path):
    load_ames().write_csv(tmp_path / "ames.csv")
    run_command(*UV, "venv", "--python", sys.executable, venv := tmp_path / "venv")
    pins = ("--constraint", ROOT / "requirements-dev.txt")
    run_command(*UV, "pip", "install", "--python", venv, *pins, package(tmp_path / "package"))
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run_offby(*arguments):
        return run_command(venv / "bin" / "offby", *arguments, cwd=tmp_path, env=environment)

    options = ("--actual", "SalePrice", "--id", "PID", "--json", "--html", "report.html")
    report = json.loads(run_offby("evaluate", "ames.csv", *options))
    scores = [report["scores"][key] for key in ("mae", "rmse", "r2")]
    assert scores == pytest.approx([27310.745198, 39600.537054, 0.754189], abs=1e-6)
    assert [row["id"] for row in report["worst"][:3]] == ["0908154235", "0908154195", "0908154205"]
    run_offby("learn", "--html", "lesson.html")
    assert "<figure" in (tmp_path / "lesson.html").read_text(encoding="utf-8")
    assert list(venv.glob("lib/*/site-packages/offby/py.typed"))
