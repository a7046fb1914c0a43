"""How often the first lead names a planted cause, on real tables and LightGBM errors.

Run as ``python -m benchmarks.real_causes``. A model learns from a random half of each table, and
offby evaluates the other half in its published order. The faults, and the columns that they expect:

omitted  The model never sees one column: that column.
scaled   Its most important numeric feature changes unit in one segment: that, or the segment's.
stale    The feature is shuffled in one segment: the segment's column.
zeroed   The feature is 0 in 4% of the rows: the feature.
null     The errors get random signs: no lead, except for scatter.

A fault is the "largest cause" if it carries more error than any lead of the unaltered model.
"""

import argparse
import multiprocessing
from typing import NamedTuple

import numpy as np
import pandas as pd

import offby
from benchmarks.real_tables import (
    COLUMNS,
    add_predictions,
    compute_squares,
    find_strongest_feature,
    load_table,
    train_model,
)

# Shares of the squared error: a smaller fault is skipped, and a larger one is also counted apart.
MIN_SHARE, LARGE_SHARE = 0.05, 0.25
MODEL_OPTIONS = {"n_estimators": 120, "learning_rate": 0.08}
DESIGN_TABLES = (
    "ggplot2/diamonds", "modeldata/deliveries", "modeldata/concrete", "mosaicData/SaratogaHouses",
    "nycflights13/flights", "AER/CPS1988", "dplyr/storms", "ggplot2/txhousing",
)  # fmt: skip


class Fault(NamedTuple):
    kind: str
    rows: pd.DataFrame
    columns: set[str]


def draw_segment(rows, columns, rng):
    """Draw a value in 3% to 20% of `rows`, or else a top decile. Return its column and mask."""
    fractions = {name: rows[name].value_counts(normalize=True) for name in columns}
    values = [
        (name, value)
        for name, each in fractions.items()
        for value in each.index[each.between(0.03, 0.2)]
    ]
    if not values:
        name = columns[rng.integers(len(columns))]
        return name, rows[name] >= rows[name].quantile(0.9)
    name, value = values[rng.integers(len(values))]
    return name, rows[name] == value


def iter_faults(training_rows, rows, model, rng):
    features = model.feature_name_
    for name in features:
        reduced = train_model(training_rows.drop(columns=name), **MODEL_OPTIONS)
        yield Fault("omitted", add_predictions(reduced, rows), {name})

    feature = find_strongest_feature(model, rows, ["number", "bool"])
    values, others = rows[feature].to_numpy(float), [name for name in features if name != feature]
    for kind in 2 * ("scaled", "stale", "zeroed"):
        column, mask = draw_segment(rows, others, rng)
        if kind == "zeroed":
            column, mask = feature, rng.random(len(rows)) < 0.04
        scaled, stale = values * rng.choice([0.62, 1.6]), rng.permutation(values)
        cells = np.where(mask, {"scaled": scaled, "stale": stale, "zeroed": 0.0}[kind], values)
        columns = {column, feature} if kind == "scaled" else {column}
        yield Fault(kind, add_predictions(model, rows.assign(**{feature: cells})), columns)

    for _ in range(3):
        errors = (rows["actual"] - rows["predicted"]) * rng.choice([-1, 1], len(rows))
        yield Fault("null", rows.assign(actual=rows["predicted"] + errors), set())


def evaluate_faults(name, seed):
    """Return one record for each fault that is planted in the table `name`."""
    rng = np.random.default_rng(seed)
    table = load_table(name, rng)
    is_training = rng.random(len(table)) < 0.5
    model = train_model(table[is_training], **MODEL_OPTIONS)
    rows, records = add_predictions(model, table[~is_training].reset_index(drop=True)), []
    own_leads = offby.evaluate("actual", "predicted", data=rows, seed=seed).leads
    own_gain = max((lead.gain for lead in own_leads), default=0.0)
    for fault in iter_faults(table[is_training], rows, model, rng):
        share = 1 - compute_squares(rows).mean() / compute_squares(fault.rows).mean()
        if fault.columns and share < MIN_SHARE:
            continue
        leads = offby.evaluate("actual", "predicted", data=fault.rows, seed=seed).leads
        matches = [not fault.columns.isdisjoint(lead.columns) for lead in leads]
        records.append({
            "table": name, "seed": seed, "kind": fault.kind, "share": share,
            "columns": sorted(fault.columns), "leads": [lead.columns for lead in leads],
            "is_first": any(matches[:1]), "is_listed": any(matches), "row_count": len(rows),
            "is_largest": share > own_gain * (1 - share),
            "has_shift": any(lead.kind != "scatter" for lead in leads),
            "gain": leads[0].gain if leads else 0.0,
        })  # fmt: skip
    return records


def print_summary(results):
    nulls, causes = results[results["kind"] == "null"], results[results["kind"] != "null"]
    subsets = {
        "all causes": causes,
        "large causes": causes[causes["share"] >= LARGE_SHARE],
        "2,000+ rows": causes[causes["row_count"] >= 2000],
        "largest cause": causes[causes["is_largest"]],
        **dict(list(causes.groupby("kind"))),
    }
    for label, cases in subsets.items():
        first_count, listed_count = cases["is_first"].sum(), cases["is_listed"].sum()
        print(f"{label:13} first {first_count}, listed {listed_count}, of {len(cases)}")
    print(f"null          no lead {(~nulls['has_shift']).sum()} of {len(nulls)}")
    found = causes[(causes["kind"] == "omitted") & causes["is_first"]]
    print(f"median of reported gain / true gain: {(found['gain'] / found['share']).median():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--others", action="store_true", help="use all other tables")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--verbose", action="store_true", help="list the missed causes")
    arguments = parser.parse_args()
    names = [name for name in COLUMNS if (name in DESIGN_TABLES) != arguments.others]
    with multiprocessing.get_context("spawn").Pool() as pool:
        tasks = [(name, seed) for name in names for seed in arguments.seeds]
        results = pd.concat(map(pd.DataFrame, pool.starmap(evaluate_faults, tasks, chunksize=1)))
    if arguments.verbose:
        failures = results[(results["kind"] != "null") & ~results["is_first"]]
        print(
            failures[["table", "seed", "kind", "share", "columns", "leads"]].to_string(index=False)
        )
    print_summary(results)


if __name__ == "__main__":
    main()
