"""Every command and example in the docs runs, page by page, in a temporary directory."""

import re
import shlex

import pytest

from offby.examples import priced_sales, ten_laptops
from tests.requirements import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_commands(block, run_cli):
    for command in re.findall(r"^\$ (.*\boffby .*)$", block.replace("\\\n", ""), re.MULTILINE):
        program, *arguments = shlex.split(re.sub(r" >>? \S+", "", command), comments=True)
        assert program == "offby"
        result = run_cli(*arguments)
        expected = re.search(r"# exits (\d)", command)
        assert result.returncode == (int(expected[1]) if expected else 0), (command, result.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, run_cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("webbrowser.open", bool)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    priced_sales().write_csv("sales.csv")
    ten_laptops().write_csv("laptops.csv")
    names = {}
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if kind == "console":
            run_commands(block, run_cli)
        elif kind == "python":
            exec(block, names)
            for name in re.findall(r"^def (test_\w+)\(\)", block, re.MULTILINE):
                names[name]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_exist(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_matches_demo_output(run_cli):
    shown = re.search(r"```text\n(.*?)```", PAGES[0].read_text(), re.S)[1]
    printed = " ".join(run_cli("demo").stdout.split())
    assert [part for part in shown.split("\n\n") if " ".join(part.split()) not in printed] == []
