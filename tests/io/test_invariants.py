"""Seeded property tests: neither the format nor the division into files changes a result."""

import csv
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offby
from offby import InputError
from offby.io.formats import text_file
from tests.io.tables import read_columns, write_file, write_workbook

# The delimiter, decimal separator and date format of each kind of text file.
CSV_DIALECTS = {
    "iso": (",", ".", "%Y-%m-%d"),
    "us": (",", ".", "%m/%d/%Y"),
    "uk": (",", ".", "%d/%m/%Y"),
    "de": (";", ",", "%d.%m.%Y"),
    "fr": ("\t", ",", "%d/%m/%Y"),
}
FILE_FORMATS = [*CSV_DIALECTS, "parquet", "jsonl", "xlsx"]


def generate_table(seed, row_count=60):
    """Return a column of each type. Only one cell of `x` and of `day` determines its format."""
    rng = np.random.default_rng(seed)
    x = rng.integers(1000, 9000, row_count) // 250 / 4 + 0.125
    days = [date(2024, *map(int, pair)) for pair in rng.integers(1, 13, (row_count, 2))]
    x[rng.integers(row_count)] = 2.5
    days[rng.integers(row_count)] = date(2024, 1, 1) + timedelta(int(rng.integers(13, 30)))
    y = (10 * x + [day.month for day in days] + rng.normal(size=row_count)).round(2)
    table = pl.DataFrame(
        {
            "id": [f"{seed:02}{index:03}" for index in range(row_count)],
            "shop": rng.choice(["São Paulo", 'the "B", 2', "007", "NA"], row_count),
            "day": days,
            "x": x,
            "w": rng.integers(1, 4, row_count),
            "y": y,
            "p": (y + rng.normal(size=row_count)).round(2),
        }
    )
    return table.with_columns(table["p"].scatter(int(rng.integers(row_count)), None))


def write_table(table, file_format, name="t"):
    if file_format == "parquet":
        table.write_parquet(name)
    elif file_format == "jsonl":
        write_file([json.dumps(row, default=str) for row in table.to_dicts()], name)
    elif file_format == "xlsx":
        write_workbook(name, data=[table.columns, *table.rows()])
    else:
        delimiter, decimal, date_format = CSV_DIALECTS[file_format]
        texts = table.with_columns(
            pl.col(pl.Float64).cast(pl.String).str.replace(".", decimal, literal=True),
            pl.col(pl.Date).dt.to_string(date_format),
        )
        with open(name, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
            csv.writer(file, delimiter=delimiter).writerows([texts.columns, *texts.rows()])
    return name


def compute_results(data, **options):
    """Return numbers that depend on each column, in each of its roles."""
    scored = {"data": data, "missing": "drop", **options}
    scores = offby.score("y", "p", sample_weight="w", **scored)
    groups = offby.score_by("y", "p", by="shop", **scored)
    days = offby.score_by("y", "p", by="day", **scored)
    features = ["x", "shop", "day"]
    fit = offby.fit("y", features, time="day", holdout=0.3, leads=False, **scored)
    return [
        scores.n, scores.dropped, scores.mae, *groups["mae"], *sorted(days["mae"]),
        fit.report.scores.mae, *fit.model.predict(data, **options),
    ]  # fmt: skip


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
@pytest.mark.parametrize(("seed", "file_format"), list(enumerate([*FILE_FORMATS, "pandas"])))
def test_result_is_independent_of_format_and_chunk_size(monkeypatch, seed, file_format):
    monkeypatch.setattr(text_file, "CHUNK_BYTES", 700 + 100 * seed)
    table = generate_table(seed)
    is_file = file_format != "pandas"
    data = (
        write_table(table, file_format) if is_file else pd.DataFrame(table.to_dict(as_series=False))
    )
    assert compute_results(data) == pytest.approx(compute_results(table), rel=1e-9)


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
@pytest.mark.parametrize(
    "file_formats",
    [
        ("us", "de"),
        ("uk", "us"),
        ("fr", "fr"),
        ("de", "parquet"),
        ("xlsx", "fr", "jsonl"),
        ("iso", "uk"),
        ("de", "fr"),
    ],
)
def test_files_give_result_of_parsed_concatenation(file_formats):
    tables = [generate_table(seed) for seed in range(len(file_formats))]
    files = [
        write_table(*pair, f"t{i}") for i, pair in enumerate(zip(tables, file_formats, strict=True))
    ]
    assert compute_results(files) == pytest.approx(compute_results(pl.concat(tables)), rel=1e-9)


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
@pytest.mark.parametrize(("left_format", "right_format"), [("us", "de"), ("de", "us")])
def test_joined_files_are_parsed_separately(left_format, right_format):
    table = generate_table(0).with_columns(pl.col("x").replace(2.5, 2.125))
    left = write_table(table.drop("x", "day", "p"), left_format, "left")
    right = write_table(table.select("id", "x", "day", "p").reverse(), right_format, "right")
    assert compute_results(left, join=right, id="id") == pytest.approx(compute_results(table))


def test_other_columns_of_same_file_determine_decimal_separator():
    write_file(["x,y", "1.250,12.5", "2.125,21.25", "3.375,33.75"], "us.csv")
    write_file(["x;y", "1,750;17,5", "4,125;41,25", "5,375;53,75"], "de.csv")
    fit = offby.fit("y", "x", data=["us.csv", "de.csv"], leads=False)
    assert fit.coefficients["x"] == pytest.approx(10)


@pytest.mark.parametrize(
    ("certain", "ambiguous", "option"),
    [("1.5", "1,250", "decimal="), ("13/01/2024", "01/02/2024", "dates=")],
)
def test_ambiguous_file_does_not_borrow_evidence(certain, ambiguous, option):
    write_file(["x;y;p", *[f"{certain};1;2"] * 9], "a.csv")
    write_file(["x;y;p", *[f"{ambiguous};3;5"] * 9], "b.csv")
    files = ["a.csv", "b.csv"]
    with pytest.raises(InputError, match=f"(?s)b.csv: .*{option}"):
        offby.fit("y", "x", data=files)
    assert offby.score_by("y", "p", by="x", data=files)["x"].sort().to_list() == sorted(
        [certain, ambiguous]
    )
    assert offby.evaluate("y", "p", data=files).scores.mae == 1.5


def test_cells_are_unchanged_if_files_agree():
    files = [write_file(["x;day;y;p", "1,50;13.01.2024;1;2"], name) for name in "ab"]
    columns = read_columns(files)
    assert (columns["x"], columns["day"]) == (["1,50"] * 2, ["13.01.2024"] * 2)
