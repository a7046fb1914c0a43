"""Each kind of input through each public function, in process."""

import duckdb

import offby
from benchmarks.speed.harness import assert_scores_equal, time_call
from benchmarks.speed.result_table import format_duration, format_row
from benchmarks.speed.tables import SyntheticTable


def run_benchmark(scale_rows):
    table = SyntheticTable(scale_rows(100_000))
    frame = table.build_frame()
    expected = offby.score(data=frame)
    model = offby.fit("actual", ["x0", "x1", "c0"], data=frame, leads=False).model

    functions = {
        "score": offby.score,
        "score_by": lambda data: offby.score_by(data=data, by="c0"),
        "evaluate": lambda data: offby.evaluate(data=data, id="id"),
        "fit": lambda data: offby.fit("actual", ["x0", "x1", "c0"], data=data, leads=False),
        "predict": lambda data: model.predict(data),
    }
    tables = {
        "Polars": frame,
        "lazy Polars": frame.lazy(),
        "pandas": frame.to_pandas(),
        "Arrow": frame.to_arrow(),
        "DuckDB": duckdb.from_arrow(frame.to_arrow()),
    }
    for suffix in ("parquet", "arrow", "csv", "csv.gz", "jsonl", "xlsx"):
        tables[f".{suffix}"] = table.get_path(suffix)
    for data in tables.values():
        assert_scores_equal(offby.score(data=data), expected)
    for name, function in functions.items():
        runs = {
            kind: time_call(function, data=data, budget_seconds=0.2)
            for kind, data in tables.items()
        }
        yield _format_timings(f"`{name}`, {table.row_count:,} rows", runs)

    columns = frame["actual"], frame["predicted"]
    arrays = {
        "NumPy": [column.to_numpy() for column in columns],
        "Polars": columns,
        "pandas": [column.to_pandas() for column in columns],
        "Arrow": [column.to_arrow() for column in columns],
        "lists": [column.to_list() for column in columns],
    }
    for values in arrays.values():
        assert_scores_equal(offby.score(*values), expected)
    functions = {name: getattr(offby, name) for name in ("score", "mae", "mse", "rmse", "r2")}
    functions |= {"Tally.update": offby.Tally().update, "evaluate": offby.evaluate}
    for name, function in functions.items():
        runs = {
            kind: time_call(function, *values, budget_seconds=0.1)
            for kind, values in arrays.items()
        }
        yield _format_timings(f"`{name}`, two arrays of {table.row_count:,}", runs)

    report = offby.evaluate(data=frame)
    yield format_row("`check` on a report", format_duration(time_call(offby.check, report).seconds))


def _format_timings(label, runs):
    first, *others = (f"{kind}: {format_duration(run.seconds)}" for kind, run in runs.items())
    return format_row(label, first, "; ".join(others))
