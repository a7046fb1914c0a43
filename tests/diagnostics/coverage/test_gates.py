import json

import pytest

import offby
from tests.diagnostics.coverage.tables import INTERVAL, Z_90, evaluate_interval, make_table


def list_failures(verdict):
    return [(check.name, check.group) for check in verdict.checks if not check.passed]


@pytest.mark.parametrize("predicted", [None, "median"])
@pytest.mark.parametrize(("noise_scale", "expected"), [(1, []), (1.4, [("calibrated", None)])])
def test_default_gate_requires_calibration(noise_scale, expected, predicted):
    table = make_table(noise_scale=noise_scale)
    report = offby.evaluate("y", predicted, data=table, prediction_intervals=INTERVAL, leads=False)
    assert list_failures(offby.check(report)) == expected


def test_limits_apply_overall_and_in_each_group():
    table = make_table(noise_scale=lambda _, shop: 1 + 2 * (shop == 3))
    report = evaluate_interval(table, by="shop", leads=False)
    assert list_failures(offby.check(report, min_coverage="60%")) == [("min_coverage", "s3")]
    failures = list_failures(offby.check(report, max_coverage_error=0.07))
    assert [group for _, group in failures] == [None, "s3"]
    assert offby.check(report, max_mean_width=2 * Z_90)
    assert not offby.check(report, max_mean_width=2 * Z_90 - 0.01)


def test_gate_ignores_row_order():
    table = make_table(noise_scale=lambda _, shop: 1 + 2 * (shop == 3))
    for rows in (table, table.sort("shop")):
        verdict = offby.check(evaluate_interval(rows, leads=False))
        assert list_failures(verdict) == [("calibrated", None)]


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"min_coverage": 0.5}, "cannot suit 2 levels"),
        ({"max_mean_width": 5}, "matches no quantile or interval"),
        ({"max_mae": 5}, "needs a point prediction"),
    ],
)
def test_inapplicable_limit_is_rejected(limits, message):
    report = offby.evaluate("y", data=make_table(30), quantiles={0.1: "low", 0.9: "high"})
    with pytest.raises(offby.InputError, match=message):
        offby.check(report, **limits)


@pytest.mark.parametrize("point_flags", [[], ["--predicted", "median"]])
@pytest.mark.parametrize(("limit", "status"), [("85%", 0), ("0.95", 1)])
def test_command_line_limits_one_level(limit, status, point_flags, tmp_path, run_cli):
    make_table().write_csv(path := tmp_path / "t.csv")
    flags = ["--actual", "y", "--quantile", "0.1=low", "--quantile", "0.9=high", *point_flags]
    result = run_cli("check", path, *flags, "--min-coverage:0.9", limit, "--json")
    assert result.returncode == status
    [check] = json.loads(result.stdout)["checks"]
    assert check["value"] == pytest.approx(0.9, abs=0.02)
