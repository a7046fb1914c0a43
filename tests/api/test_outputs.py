import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import offby

Y, P = {"low": [1, 2, 6], "high": [10, 20, 60]}, {"low": [2, 3, 4], "high": [10, 26, 60]}
FRAME_TYPES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("frame_type", FRAME_TYPES)
def test_score_averages_outputs_like_sklearn(frame_type):
    scores = offby.score(frame_type(Y), frame_type(P), metrics=["mape"])
    y, p = pd.DataFrame(Y), pd.DataFrame(P)
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(y, p))
    assert scores.metrics["mape"] == pytest.approx(metrics.mean_absolute_percentage_error(y, p))
    assert (scores.n, scores.max_error) == (3, 6)
    assert {name: part.mse for name, part in scores.outputs.items()} == {"low": 2, "high": 12}


def test_score_accepts_lists_of_column_names():
    data = {"a": Y["low"], "b": Y["high"], "pa": P["low"], "pb": P["high"]}
    outputs = offby.score(["a", "b"], ["pa", "pb"], data=data).to_dict()["outputs"]
    assert (outputs["a"]["mse"], outputs["b"]["mse"]) == (2, 12)


def test_score_by_has_rows_for_each_output():
    y, p = (np.column_stack(list(columns.values())) for columns in (Y, P))
    groups = offby.score_by(y, p, by=["a", "a", "b"])
    expected = [("0", "a", 1), ("0", "b", 2), ("1", "a", 3), ("1", "b", 0)]
    assert groups.select("output", "by", "mae").rows() == expected


@pytest.mark.parametrize("frame_type", FRAME_TYPES)
@pytest.mark.parametrize("function", [offby.score, offby.mae])
def test_reordered_output_columns_raise(frame_type, function):
    with pytest.raises(offby.InputError, match="by label and by position"):
        function(frame_type(Y), frame_type(dict(reversed(P.items()))))


def test_metric_function_accepts_sklearn_keywords():
    assert (
        offby.mse(y_pred=[2, 3, 4], y_true=[1, 2, 6]) == offby.mse([1, 2, 6], y_pred=[2, 3, 4]) == 2
    )
    with pytest.raises(offby.InputError, match="y_true"):
        offby.mse([1], [1], y_true=[2])
