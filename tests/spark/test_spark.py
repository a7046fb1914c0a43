"""One file, so that parallel test runs start one Spark."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import offby
from benchmarks.simulations import backtests
from offby.examples import priced_sales
from tests.requirements import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

ROW_COUNT = 6_000
METRIC_NAMES = ("mae", "mse", "rmse", "r2", "bias")


def make_sales(row_count):
    """Errors have two causes: the brand, and a word in the notes."""
    random = np.random.default_rng(0)
    brand, cracked = random.integers(5, size=row_count), random.random(row_count) < 0.04
    age, memory = random.uniform(0, 6, row_count), random.choice([4.0, 8.0, 16.0], row_count)
    other_notes = random.choice(["fine", "screen ok"], row_count)
    predicted = 900 - 90 * age + 7 * memory
    return pl.DataFrame({
        "sale": np.arange(row_count),
        "actual": predicted + random.normal(0, 20, row_count) - 40 * (brand == 0) - 150 * cracked,
        "predicted": predicted,
        "old": predicted + random.normal(0, 30, row_count),
        "weight": random.uniform(0, 2, row_count),
        "age": age,
        "memory": memory,
        "brand": np.array(list("ABCDE"))[brand],
        "notes": np.where(cracked, "screen is cracked", other_notes),
        "shop": random.integers(60, size=row_count),
        "sold": np.datetime64("2024-01-01") + random.integers(300, size=row_count),
        "part": np.where(random.random(row_count) < 0.25, "test", "train"),
    })  # fmt: skip


def make_partitioned_table(spark, frame, ends):
    """Make a Spark table of the same rows in the same order, whose partitions end as given."""
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    edges = [0, *ends, len(frame)]

    def iter_partitions(batches):
        for batch in batches:
            for index in batch["id"].to_pylist():
                yield from table[edges[index] : edges[index + 1]].to_batches(max_chunksize=1000)

    schema = spark.createDataFrame(table[:1]).schema
    return spark.range(len(ends) + 1, numPartitions=len(ends) + 1).mapInArrow(
        iter_partitions, schema
    )


@pytest.fixture(scope="module")
def local():
    return make_sales(ROW_COUNT)


@pytest.fixture(scope="module")
def table(spark, local):
    """Partitions of 0, 1, 4,999, 0 and 1,000 rows."""
    return make_partitioned_table(spark, local, [0, 1, 5000, 5000]).cache()


@pytest.fixture
def small_sample(monkeypatch):
    """Make the driver keep only part of a small table, so that later passes run on Spark."""
    monkeypatch.setattr("offby.aggregation.sample.MAX_SAMPLE_ROWS", 3000)


def approx_tightly(expected):
    return pytest.approx(expected, rel=1e-11)


def assert_same_scores(result, expected):
    assert (result.n, result.dropped) == (expected.n, expected.dropped)
    for name in (*METRIC_NAMES, "max_error"):
        assert getattr(result, name) == approx_tightly(getattr(expected, name)), name


def assert_same_report(result, expected):
    assert_same_scores(result.scores, expected.scores)
    assert [row.id for row in result.worst] == [row.id for row in expected.worst]
    assert [lead.columns for lead in result.leads] == [lead.columns for lead in expected.leads]
    for name in METRIC_NAMES:
        assert result.intervals[name] == pytest.approx([*expected.intervals[name]], rel=1e-9)


def test_score_matches_scikit_learn(table, local):
    result = offby.score(data=table, sample_weight="weight")
    pair, options = (local["actual"], local["predicted"]), {"sample_weight": local["weight"]}
    assert result.n == ROW_COUNT
    assert result.mae == approx_tightly(metrics.mean_absolute_error(*pair, **options))
    assert result.mse == approx_tightly(metrics.mean_squared_error(*pair, **options))
    assert result.r2 == approx_tightly(metrics.r2_score(*pair, **options))


def test_score_by_matches_local(table, local):
    result, expected = (offby.score_by(data=data, by=["brand", "shop"]) for data in (table, local))
    assert result["brand", "shop", "n"].equals(expected["brand", "shop", "n"])
    for name in METRIC_NAMES:
        assert result[name].to_list() == approx_tightly(expected[name].to_list())


@pytest.mark.parametrize(
    "options",
    [{"group": "shop"}, {"time": "sold", "sample_weight": "weight", "by": "brand"}],
    ids="-".join,
)
def test_evaluate_matches_local(table, local, options):
    result, expected = (
        offby.evaluate(data=data, id="sale", against="old", **options) for data in (table, local)
    )
    assert_same_report(result, expected)
    assert {lead.columns for lead in result.leads} == {("notes",), ("brand",)}
    assert result.worst[0].columns == expected.worst[0].columns
    if "by" in options:
        assert result.evaluation.grouping.worst_rows == expected.evaluation.grouping.worst_rows
    assert [period.scores.n for period in result.periods] == [p.scores.n for p in expected.periods]
    assert result.comparisons[0].verdict == "better"
    assert result.comparisons[0].interval == pytest.approx([*expected.comparisons[0].interval])


@pytest.fixture
def collected_rows(monkeypatch, table):
    """The rows that each query collects on the driver."""
    fetched, collect = [], type(table).collect
    monkeypatch.setattr(
        type(table), "collect", lambda data: fetched.append(collect(data)) or fetched[-1]
    )
    return fetched


def test_result_size_is_independent_of_partition_count(spark, collected_rows, monkeypatch):
    monkeypatch.setattr("offby.execution.spark.MAX_TASKS", 6)
    for partitions in (1, 50):
        table = spark.range(1000, numPartitions=partitions).selectExpr("id actual", "0 predicted")
        assert offby.score(data=table).mae == approx_tightly(499.5)
    (one,), (many,) = collected_rows
    assert max(len(one.result), len(many.result)) < 2000
    assert offby.evaluate(data=table).worst[0].id == "partition 49, row 20"


def test_retried_task_counts_once(table, local, tmp_path):
    marker = tmp_path / "failed"

    def fail_first_attempt(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield batch
            if len(batch) > 2000 and TaskContext.get().attemptNumber() == 0:
                marker.touch()
                raise OSError("the disk is gone")

    result = offby.score(data=table.mapInArrow(fail_first_attempt, table.schema))
    assert marker.exists()
    assert_same_scores(result, offby.score(data=local))


def replace_actual(table, expression):
    return table.selectExpr(f"{expression} actual", "predicted")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("null", "has no value"),
        ("'approx 410'", 'holds "approx 410", which is not a number'),
    ],
)
def test_first_invalid_row_raises(table, cell, cause):
    valid_cell = "string(actual)" if "approx" in cell else "actual"
    invalid_table = replace_actual(table, f"if(sale in (7, 5500), {cell}, {valid_cell})")
    with pytest.raises(offby.InputError, match=f'partition 2, row 7: column "actual" {cause}'):
        offby.score(data=invalid_table)


def test_dropped_rows_are_counted(table, local):
    result = offby.score(
        data=replace_actual(table, "if(sale % 100 = 0, null, actual)"), missing="drop"
    )
    kept = local.filter(pl.col("sale") % 100 != 0)
    assert (result.n, result.dropped) == (5940, 60)
    assert result.mae == approx_tightly(
        metrics.mean_absolute_error(kept["actual"], kept["predicted"])
    )


def test_score_rejects_empty_table(table):
    with pytest.raises(offby.InputError, match="no rows"):
        offby.score(data=table.where("sale < 0"))


def test_decimal_comma_requires_option(spark):
    table = spark.sql("select * from values ('12,5', 10), ('11', 10) rows(actual, predicted)")
    with pytest.raises(offby.InputError, match="decimal separator"):
        offby.score(data=table, missing="drop")
    assert offby.score(data=table, decimal=",").mae == 1.75


def test_evaluate_accepts_spark_types_and_names(table, local):
    from pyspark.ml.feature import VectorAssembler

    assembler = VectorAssembler(inputCols=["age"], outputCol="features")
    unusual_table = assembler.transform(table).selectExpr(
        "cast(actual as decimal(12, 6)) `price.net`", "predicted `a``b`", "sale", "features",
        "array(age)", "map(brand, age)", "timestamp(sold)", "null", "binary(brand)",
        "interval 1 month", "interval 1 day", "parse_json('{}')",
    )  # fmt: skip
    result = offby.evaluate("price.net", "a`b", data=unusual_table, id="sale")
    absolute_errors = (local["actual"] - local["predicted"]).abs()
    assert result.scores.mae == pytest.approx(absolute_errors.mean())
    assert result.worst[0].id == str(absolute_errors.arg_max())


def test_joined_and_repartitioned_table_matches_local(table, local, small_sample, collected_rows):
    joined = table.select("sale", "actual").join(table.drop("actual"), "sale").repartition(3)
    result, expected = (offby.evaluate(data=data, id="sale") for data in (joined, local))
    assert_same_report(result, expected)
    assert [lead.rows for lead in result.leads] == [lead.rows for lead in expected.leads]
    assert {lead.columns for lead in result.leads} == {("notes",), ("brand",)}
    assert {len(rows) for rows in collected_rows} == {1}


def test_gates_match_local(table, local, small_sample):
    loss = offby.make_metric("cubic", lambda actual, predicted: abs(actual - predicted) ** 3)
    options = {"by": "brand", "time": "sold", "metrics": ["wape", "median_ae", loss]}
    tables = (
        table.selectExpr(
            "if(brand = 'B', null, actual) actual", "predicted", "old", "brand", "sold"
        ),
        local.select(
            pl.when(pl.col("brand") != "B").then("actual"), "predicted", "old", "brand", "sold"
        ),
    )
    result, expected = (
        offby.evaluate(data=data, against="old", missing="drop", leads=False, **options)
        for data in tables
    )
    assert result.scores.metrics == pytest.approx(expected.scores.metrics)
    assert result.groups["brand", "n"].equals(expected.groups["brand", "n"])
    assert not offby.check(result)  # a group has lost all its rows
    assert offby.check(result).to_text() == offby.check(expected).to_text()


def test_compare_models_matches_local(table, local):
    result, expected = (
        offby.compare_models("actual", {"new": "predicted", "old": "old"}, data=data, by="age")
        for data in (table, local)
    )
    assert result.to_text() == expected.to_text()


def test_quantile_coverage_matches_local(table, local):
    options = {"quantiles": {0.9: "high"}, "prediction_intervals": {0.8: ("low", "high")}}
    columns = ["actual", "predicted", "brand", "predicted - 30 AS low", "predicted + 30 AS high"]
    result, expected = (
        offby.evaluate(data=data, by="brand", leads=False, **options).to_dict()
        for data in (table.selectExpr(*columns), local.select(pl.sql_expr(columns)))
    )
    for key in ("quantiles", "prediction_intervals"):
        assert result[key][0]["coverage"] == approx_tightly(expected[key][0]["coverage"])
        assert result[key][0]["interval"] == pytest.approx(expected[key][0]["interval"])


def test_change_from_reference_matches_local(table, local):
    actual = "CASE WHEN sale < 60 THEN -9999 ELSE actual END AS actual"
    columns = ["sale", "predicted", "brand"]
    result, expected = (
        offby.evaluate(data=current, reference=reference, id="sale", leads=False)
        for current, reference in [
            (table.selectExpr(*columns, actual), table.select(*columns, "actual")),
            (local.select(*columns, pl.sql_expr(actual)), local.select(*columns, "actual")),
        ]
    )
    assert result.change.difference == approx_tightly(expected.change.difference)
    [sentinel] = [each for each in result.findings if each.code == "sentinel_actual"]
    assert sentinel.values["row_count"] == 60


def test_fit_without_id_does_not_depend_on_partitioning(spark):
    # Twenty distinct rows, each repeated 300 times.
    table = spark.range(6000, numPartitions=2).selectExpr("id % 4 x", "id % 4 + id % 5 y")
    first, second = (
        offby.fit("y", "x", data=data, folds=2, leads=False)
        for data in (table, table.repartition(3))
    )
    assert [fold.n for fold in first.folds] == [fold.n for fold in second.folds]
    assert first.folds[0].n == pytest.approx(3000, rel=0.05)
    assert_same_scores(first.report.scores, second.report.scores)
    assert first.report.scores.mae == pytest.approx(6 / 5, rel=0.01)


def test_fit_rejects_values_that_change_between_passes(table, small_sample):
    part = "if(hash(sale, current_timestamp()) % 2 = 0, 'train', 'test') part"
    unstable = table.selectExpr("sale", "actual", "age", part)
    with pytest.raises(offby.InputError, match=r"different values.*\n.*localCheckpoint"):
        offby.fit("actual", "age", data=unstable, id="sale", split="part", leads=False)


def test_session_time_zone_with_fractional_offset(spark):
    spark.conf.set("spark.sql.session.timeZone", "+05:30")
    try:
        table = spark.sql("select timestamp_seconds(0) t, 1 actual, 3 predicted")
        [(time, mae)] = offby.score_by(data=table, by="t").select("t", "mae").rows()
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert (str(time)[:16], mae) == ("1970-01-01 05:30", 2)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"join": {"sale": [0], "colour": ["red"]}, "id": "sale"}, "join="),
        ({"actual": "actual", "predicted": np.zeros(ROW_COUNT)}, "array for predicted"),
        ({"sample_weight": np.ones(ROW_COUNT)}, "array for sample_weight"),
    ],
)
def test_evaluate_rejects_local_only_option(table, options, name):
    with pytest.raises(offby.InputError, match=f"{name}.*Spark"):
        offby.evaluate(data=table, **options)


def test_score_rejects_streaming_table(spark):
    with pytest.raises(offby.InputError, match="not streaming"):
        offby.score("value", "value", data=spark.readStream.format("rate").load())


FEATURES = ["age", "memory", "brand"]


def fit_reference_slopes(rows):
    dummies = rows["brand"].to_dummies(drop_first=True)
    slopes = LinearRegression().fit(rows["age", "memory"].hstack(dummies), rows["actual"]).coef_
    return {"age": slopes[0], "memory": slopes[1]}


@pytest.mark.parametrize(
    "options",
    [
        {"split": "part", "sample_weight": "weight"},
        {"folds": 4, "group": "shop", "log_target": True},
        {"folds": "loo"},
    ],
    ids="-".join,
)
def test_fit_matches_local(table, local, options):
    result, expected = (
        offby.fit("actual", FEATURES, data=data, id="sale", leads=False, **options)
        for data in (table, local)
    )
    assert result.intercept == approx_tightly(expected.intercept)
    assert result.coefficients == pytest.approx(expected.coefficients, rel=1e-10)
    assert_same_report(result.report, expected.report)


def test_cross_validation_above_sample_size(table, local, small_sample):
    result = offby.fit("actual", FEATURES, data=table.select("actual", "notes", *FEATURES), folds=3)
    assert [fold.n for fold in result.folds] == pytest.approx([2000] * 3, rel=0.05)
    assert result.report.scores.n == len(local)
    for name, slope in fit_reference_slopes(local).items():
        assert result.coefficients[name] == pytest.approx(slope, rel=1e-10)
    assert result.report.leads[0].columns == ("notes",)
    assert result.refits[0].after.rmse == pytest.approx(20, rel=0.05)  # only the noise is left


@pytest.mark.parametrize(
    ("options", "name"),
    [({"loss": "absolute"}, "absolute"), ({"estimator": LinearRegression()}, "estimator=")],
)
def test_fit_rejects_in_memory_solver(table, options, name):
    with pytest.raises(offby.InputError, match=f"{name}.*Spark"):
        offby.fit("actual", FEATURES, data=table, **options)


def test_predict_rejects_spark_table(table, local):
    model = offby.fit("actual", FEATURES, data=local, leads=False).model
    with pytest.raises(offby.InputError, match=r"predict.*Spark"):
        model.predict(table)


def test_documented_example_runs(spark, tmp_path):
    priced_sales().write_csv(path := tmp_path / "sales.csv")
    example = re.search(r"```py\n(.*?)```", (ROOT / "docs" / "scale.md").read_text(), re.S)[1]
    exec(example.replace("sales.csv", str(path)), names := {"spark": spark})
    assert_same_report(names["report"], offby.evaluate("price", "predicted", data=path, id="sale"))


def test_backtest_matches_local_result(spark):
    table, history = backtests.sample_persistent_errors(np.random.default_rng(0))
    shuffled = spark.createDataFrame(table.to_arrow()).repartition(3)
    local, distributed = (
        offby.compare_models(data=data, history=history, season=4) for data in (table, shuffled)
    )
    for expected, model in zip(local.ranking, distributed.ranking, strict=True):
        assert model.intervals["mase"] == pytest.approx(expected.intervals["mase"])
    assert distributed.result.backtest.wins == local.result.backtest.wins
