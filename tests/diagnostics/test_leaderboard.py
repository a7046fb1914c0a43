import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import offby

ROW_COUNT = 600
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(50, 10, ROW_COUNT)
ERRORS = dict(zip("cabd", RNG.normal(size=(4, ROW_COUNT)) * [[2], [1], [1], [3]], strict=True))
MODELS = {name: ACTUAL + errors for name, errors in ERRORS.items()}


def test_ranking_is_best_first_with_ties_marked():
    board = offby.compare_models(ACTUAL, MODELS)
    maes = {name: abs(errors).mean() for name, errors in ERRORS.items()}
    assert [model.name for model in board.ranking] == sorted(maes, key=maes.get)
    assert [model.scores.mae for model in board.ranking] == pytest.approx(sorted(maes.values()))
    assert [(model.rank, model.tied_with_best) for model in board.ranking] == [
        (1, True), (2, True), (3, False), (4, False),
    ]  # fmt: skip
    assert board.ranking_table()["name"].to_list() == [model.name for model in board.ranking]


def test_gap_interval_is_corrected_for_every_pair():
    board = offby.compare_models(ACTUAL, MODELS)
    test = stats.ttest_rel(abs(ERRORS["d"]), abs(ERRORS[board.best]))
    expected = test.confidence_interval(1 - 0.045 / 6)
    assert board.to_dict()["ranking"][-1]["gap_interval"] == pytest.approx(expected, rel=2e-3)


def test_equal_models_share_a_rank():
    board = offby.compare_models([1, 2], [[9, 9], [2, 3], [0, 1]])
    assert [(model.name, model.rank) for model in board.ranking] == [
        ("model 2", 1), ("model 3", 1), ("model 1", 3),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("metric", "best"),
    [("mae", "low"), ("pinball:0.9", "high"), ("within:1.5", "low"), ("bias", "low")],
)
def test_primary_metric_ranks(metric, best):
    board = offby.compare_models(ACTUAL, {"high": ACTUAL + 2, "low": ACTUAL - 1}, metrics=metric)
    assert (board.primary_metric, board.best) == (metric, best)
    assert not board.ranking[1].tied_with_best


def test_each_group_and_period_has_its_winner():
    index = np.arange(ROW_COUNT)
    is_late = index >= 300
    models = {
        "early": ACTUAL + ERRORS["a"] * np.where(is_late, 9, 1),
        "late": ACTUAL + ERRORS["b"] * np.where(is_late, 1, 9),
        "weak": ACTUAL + 4 * ERRORS["c"],
    }
    output = offby.compare_models(ACTUAL, models, by=is_late, time=index // 300).to_dict()
    assert [(group["by"], group["best"], group["is_clear"]) for group in output["groups"]] == [
        (False, "early", True), (True, "late", True),
    ]  # fmt: skip
    assert [period["best"] for period in output["periods"]] == ["early", "late"]
    # The gaps in a group are to the best model of that group.
    last = output["groups"][1]["models"][-1]
    errors = [abs(models[name] - ACTUAL)[is_late] for name in (last["name"], "late")]
    expected = stats.ttest_rel(*errors).confidence_interval(1 - 0.045 / 6)
    assert last["gap_interval"] == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("predicted", [["p"], "p", ["p", "p"], {"a": "p", "b": "p"}])
def test_compare_requires_two_distinct_models(predicted):
    with pytest.raises(offby.InputError, match="predicted="):
        offby.compare_models("y", predicted, data={"y": [1, 2], "p": [1, 3]})


def test_cli_equals_python(run_cli, tmp_path):
    pl.DataFrame({"y": ACTUAL, **MODELS, "g": np.arange(ROW_COUNT) % 3}).write_csv(
        tmp_path / "t.csv"
    )
    arguments = ["compare", "t.csv", "--actual", "y", "--metric", "mape", "--by", "g"]
    arguments += ["--predicted", "c", "--predicted", "a"]
    board = offby.compare_models("y", ["c", "a"], data=tmp_path / "t.csv", metrics="mape", by="g")
    assert json.loads(run_cli(*arguments, "--json").stdout) == board.to_dict()
    assert run_cli(*arguments).stdout.startswith("y: a is clearly best, with MAPE 1.")
