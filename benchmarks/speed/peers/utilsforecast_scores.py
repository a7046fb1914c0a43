"""Time utilsforecast on Polars: utilsforecast_scores.py BACKTEST HISTORY SEASON [pooled].

With "pooled", the cutoff column is dropped, so that each series has one scale, as in offby.
"""

import json
import sys
import time
from functools import partial

import polars as pl
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

backtest, history = map(pl.read_parquet, sys.argv[1:3])
if "pooled" in sys.argv[4:]:
    backtest = backtest.drop("cutoff")
scaled = [partial(loss, seasonality=int(sys.argv[3])) for loss in (losses.mase, losses.rmsse)]
timings = []
while sum(timings) < 3:
    start = time.perf_counter()
    scores = evaluate(backtest, [losses.mae, losses.rmse, *scaled], train_df=history)
    timings.append(time.perf_counter() - start)
means = dict(scores.group_by("metric").agg(pl.mean("a")).iter_rows())
print(json.dumps({"seconds": min(timings), **means}))
