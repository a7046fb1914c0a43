import json
import os
import pty
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import offby
from offby.examples import ten_laptops
from tests.datasets import load_laptops

TEST_TABLE = ("test.csv", "--actual", "price", "--id", "laptop")


@pytest.fixture(autouse=True)
def write_tables(tmp_path):
    load_laptops().drop("screen").write_csv(tmp_path / "test.csv")
    ten_laptops().select("laptop", "screen").write_csv(tmp_path / "screens.csv")
    ten_laptops().write_csv(tmp_path / "laptops.csv")


def parse_json(result):
    assert result.stderr == ""
    return json.loads(result.stdout, parse_constant=pytest.fail)


def normalize_output(result):
    return " ".join(result.stdout.split())


def test_version_and_help(run_cli):
    assert run_cli("--version").stdout == f"offby {offby.__version__}\n"
    for command in ("demo", "score", "evaluate", "fit", "predict", "check", "learn"):
        assert f"examples: offby {command}" in normalize_output(run_cli(command, "--help"))


def test_demo_finds_screen_lead(run_cli):
    report = parse_json(run_cli("demo", "--json"))
    assert [lead["columns"] for lead in report["leads"]] == [["screen"]]
    assert "synthetic" in report["notes"][0]


def test_score_prints_keys_and_column_roles(run_cli):
    scores = parse_json(run_cli("score", *TEST_TABLE, "--json"))
    assert list(scores)[:8] == ["n", "dropped", "mae", "mse", "rmse", "r2", "bias", "max_error"]
    assert (scores["mae"], scores["mse"], scores["bias"]) == (76.5, 18005, -72)
    assert 'from "price", predicted from "predicted"' in normalize_output(
        run_cli("score", *TEST_TABLE)
    )


def test_evaluate_prints_outlier_and_cause(run_cli):
    text = normalize_output(run_cli("evaluate", *TEST_TABLE, "--join", "screens.csv"))
    for expected in (
        "off by 76.5 on average, and worse than always guessing the mean",
        "99% of the squared error: predicted 737, actual 470",
        "MAE 13, RMSE 15.6, R² 0.973",
        'J is the only one whose screen is "cracked"',
    ):
        assert expected in text


@pytest.mark.parametrize(("shift", "unclear"), [(0.01, True), (1, False)])
def test_evaluate_marks_insignificant_bias(shift, unclear, run_cli):
    errors = [1, 1, -1, 1, -1, -1, 1, -1] * 5
    lines = [f"{index},{index + error + shift}" for index, error in enumerate(errors)]
    printed = run_cli("evaluate", "-", input="\n".join(["actual,predicted", *lines])).stdout
    (bias,) = [line for line in printed.splitlines() if line.startswith("  Bias")]
    assert bias.endswith("no clear bias" if unclear else "too high on average")


def test_evaluate_json_has_documented_keys(run_cli):
    report = parse_json(run_cli("evaluate", *TEST_TABLE, "--against", "battery", "--json"))
    assert {"schema", "scores", "findings", "leads"} <= report.keys()
    assert list(report["intervals"]) == ["mae", "mse", "rmse", "r2", "bias"]
    assert {"share_absolute", "share_squared", "scores_without"} <= report["worst"][0].keys()
    assert {"against", "mae_change", "interval", "verdict"} <= report["comparisons"][0].keys()


@pytest.mark.parametrize("command", ["score", "evaluate", "check"])
def test_dropped_rows_are_counted(command, run_cli):
    table = "actual,predicted\n1,1\n2,\n3,4\n"
    assert "1 row dropped" in normalize_output(
        run_cli(command, "-", "--missing", "drop", input=table)
    )
    result = run_cli(command, "-", input=table)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith('standard input, line 3: column "predicted"')


def test_undefined_score_is_null_with_finding(run_cli):
    scores = parse_json(run_cli("score", "-", "--json", input="actual,predicted\n5,4\n5,7\n"))
    assert (scores["r2"], scores["findings"][0]["code"]) == (None, "r2_undefined")


@pytest.mark.parametrize(
    ("limits", "status"),
    [
        (["--max-mae", 80], 0),
        (["--max-mae", 70], 1),
        ([], 1),
        (["--min-r2", "nan"], 2),
        (["--min-r2", "-1e-3"], 1),
    ],
)
def test_check_exit_status(limits, status, run_cli):
    result = run_cli("check", *TEST_TABLE, *limits)
    assert result.returncode == status
    assert ("J (267 too high)" in normalize_output(result)) == (status == 1)


def test_fit_save_and_predict(run_cli, tmp_path):
    fit = ("fit", "laptops.csv", "--target", "price", "--features", "age", "--split", "split")
    result = json.loads(run_cli(*fit, "--save", "m.json", "--json").stdout)
    assert result["coefficients"] == pytest.approx({"age": -3260 / 29})
    assert (result["train"]["n"], result["report"]["scores"]["n"]) == (6, 4)
    assert run_cli("predict", "m.json", "laptops.csv", "--out", "out.parquet").returncode == 0
    assert pl.read_parquet(tmp_path / "out.parquet")["predicted"][0] == pytest.approx(24620 / 29)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "test.csv", "--actual", "prize"], 'Did you mean "price"'),
        (["score", "nowhere.csv"], "nowhere.csv"),
        (["evaluate", *TEST_TABLE, "--html", "test.csv"], "one of the inputs"),
        (["evaluate", *TEST_TABLE, "--json", "--markdown"], "Choose one"),
        (["predict", "test.csv", "test.csv", "--out", "o.csv"], "not a valid offby model"),
        (["score", "test.csv", "--nonsense"], "unrecognized arguments"),
    ],
)
def test_invalid_input_exits_with_2(arguments, message, run_cli):
    result = run_cli(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_terminal_output_escapes_control_characters(run_cli):
    table = "id,actual,predicted\n[bold]a\x1b[2J,1,9\nb,2,2\n"
    assert "[bold]a\\x1b[2J" in run_cli("evaluate", "-", "--id", "id", input=table).stdout
    assert "\\x1b[2J" in run_cli("score", "-", input="actual,predicted\n1,\x1b[2J\n").stderr


def test_sigint_interrupts_blocked_read():
    command = [sys.executable, "-m", "offby", "score", "-"]
    # A test runner in the background ignores SIGINT, and its children inherit that.
    restore_sigint = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, **restore_sigint) as process:
        process.stdin.write(b"1,2\n" * 1_000_000)  # more than a pipe holds, so reading has begun
        process.stdin.flush()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.wait(20), process.stderr.read()) == (130, b"")


def test_progress_is_shown_only_on_terminal(tmp_path):
    script = "import offby.cli as c; c.terminal.PROGRESS_DELAY_SECONDS = -1; c.main()"
    command = [sys.executable, "-c", script, "score", *TEST_TABLE]
    primary, secondary = pty.openpty()
    subprocess.run(
        command, stderr=secondary, stdout=subprocess.DEVNULL, cwd=tmp_path, env={"TERM": "xterm"}
    )
    os.close(secondary)
    assert b"Read 4 rows" in os.read(primary, 1 << 16)
    assert subprocess.run(command, capture_output=True, cwd=tmp_path).stderr == b""


def test_learn_opens_written_page(run_cli, tmp_path):
    result = run_cli(
        "learn", env=os.environ | {"BROWSER": "echo opened %s", "TMPDIR": str(tmp_path)}
    )
    [page] = tmp_path.glob("*/lesson.html")
    assert result.stdout == f"opened {page.as_uri()}\n"
    assert page.read_text(encoding="utf-8").count("<figure") == 12
