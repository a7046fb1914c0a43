"""Write Evidently's regression report: evidently_report.py CSV PAGE."""

import json
import os
import sys

os.environ["DO_NOT_TRACK"] = "1"  # read on import

import pandas as pd
from evidently import DataDefinition, Dataset, Regression, Report
from evidently.presets import RegressionPreset

path, page_path = sys.argv[1:]
frame = pd.read_csv(path, engine="pyarrow")
definition = DataDefinition(
    regression=[Regression(target="actual", prediction="predicted")],
    numerical_columns=list(frame.select_dtypes("number")),
    categorical_columns=list(frame.select_dtypes(exclude="number")),
)
snapshot = Report([RegressionPreset()]).run(Dataset.from_pandas(frame, definition))
snapshot.save_html(page_path)
values = {
    metric["metric_name"].split("(")[0]: metric["value"] for metric in snapshot.dict()["metrics"]
}
print(json.dumps({"mae": values["MAE"]["mean"], "rmse": values["RMSE"], "r2": values["R2Score"]}))
