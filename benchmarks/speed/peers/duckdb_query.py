"""Score a file with one DuckDB query: duckdb_query.py FILE."""

import json
import sys

import duckdb

duckdb.execute("SET enable_progress_bar = false")
result = duckdb.sql(f"""
    SELECT avg(abs(actual - predicted)) AS mae,
           avg((actual - predicted) * (actual - predicted)) AS mse,
           sqrt(mse) AS rmse,
           1 - mse / var_pop(actual) AS r2
    FROM '{sys.argv[1]}'
""")
print(json.dumps(dict(zip(result.columns, result.fetchall()[0], strict=True))))
