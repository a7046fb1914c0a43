import pytest

from tests.models.helpers import make_table, run_fit


def test_line_of_large_table_includes_worst_rows():
    fit = run_fit(make_table(30_000), ["x"], holdout=0.5)
    is_test = dict(zip(fit.line.ids, fit.line.is_test, strict=True))
    assert len(is_test) == 1000
    assert [is_test[row.id] for row in fit.report.worst] == [True] * 10
    expected = fit.intercept + fit.coefficients["x"] * fit.line.curve_x
    assert fit.line.curve_y == pytest.approx(expected)


@pytest.mark.parametrize("features", [["kind"], ["x", "z"]])
def test_line_requires_single_numeric_feature(features):
    assert run_fit(make_table(), features).line is None
