"""Test the bias along every other column with model-diagnostics: bias_by_feature.py CSV."""

import json
import sys

import polars as pl
from model_diagnostics.calibration import compute_bias

frame = pl.read_csv(sys.argv[1])
actual, predicted = frame["actual"], frame["predicted"]
for feature in frame.drop("actual", "predicted"):
    bins = compute_bias(actual, predicted, feature=feature)
# Its bias is predicted − actual.
print(json.dumps({"bias": -bins["bias_mean"].dot(bins["bias_count"]) / len(frame)}))
