import json
import shlex

import numpy as np
import pytest

import offby
from offby.cli import run_command
from offby.examples import laptop_sales


@pytest.mark.parametrize(
    ("dropped", "added"), [("notes", "screen"), ("screen", "notes:has=cracked")]
)
def test_refit_adds_lead_and_its_command_runs(dropped, added, tmp_path, capsys):
    laptop_sales().drop(dropped).write_csv(path := tmp_path / "my sales.csv")
    fit = offby.fit("price", ["age", "memory", "brand"], data=path, holdout=0.5, seed=3, id="sale")
    refit = fit.refits[0]
    assert refit.added == (added,)
    assert refit.after.rmse < 0.8 * refit.before.rmse
    assert refit.before.n == refit.after.n == fit.report.scores.n

    assert run_command([*shlex.split(refit.command)[1:], "--json"]) == 0
    output = json.loads(capsys.readouterr().out)
    [effect] = [value for name, value in output["coefficients"].items() if "cracked" in name]
    assert effect == pytest.approx(-240, abs=20)
    assert output["report"]["scores"]["n"] == 1500


@pytest.mark.parametrize("options", [{}, {"holdout": 0.5}])
def test_refit_uses_sample_unless_lead_is_rare(options, monkeypatch):
    monkeypatch.setattr("offby.aggregation.sample.MAX_SAMPLE_ROWS", 6000)
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 12_000))
    common, rare = rng.random((2, 12_000)) < [[0.4], [0.02]]
    data = {"x": x, "common": common, "rare": rare, "y": x + 2 * common + 7 * rare + noise}
    fit = offby.fit("y", "x", data=data, **options)
    refits = {refit.added: refit for refit in fit.refits}
    sampled, streamed = refits["common",], refits["rare",]
    assert sampled.after.n == pytest.approx(streamed.after.n / 2, rel=0.1)
    assert sampled.before.mse - sampled.after.mse == pytest.approx(4 * 0.4 * 0.6, rel=0.25)
    assert streamed.after.mse == pytest.approx(1 + 4 * 0.4 * 0.6, rel=0.1)
