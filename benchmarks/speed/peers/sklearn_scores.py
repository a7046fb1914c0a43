"""Score a file with pandas and scikit-learn: sklearn_scores.py ENGINE FILE."""

import json
import sys

import pandas as pd
from sklearn import metrics


def score_with_sklearn(actual, predicted):
    return {
        "mae": metrics.mean_absolute_error(actual, predicted),
        "mse": metrics.mean_squared_error(actual, predicted),
        "rmse": metrics.root_mean_squared_error(actual, predicted),
        "r2": metrics.r2_score(actual, predicted),
    }


if __name__ == "__main__":
    engine, path = sys.argv[1:]
    columns = ["actual", "predicted"]
    if path.endswith(".parquet"):
        frame = pd.read_parquet(path, columns=columns, engine=engine)
    else:
        frame = pd.read_csv(path, usecols=columns, engine=engine)
    print(json.dumps(score_with_sklearn(frame["actual"], frame["predicted"])))
