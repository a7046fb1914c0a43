"""How often the first driver of a change names the true cause, on real tables and LightGBM errors.

Run as ``python -m benchmarks.reference_drivers``. A model is trained on 40% of each table. The
other rows are split at random into a reference and a current table, and the latter is then altered:

mix        It is resampled on one column. Expected: "mix" on that column.
within     The strongest feature is corrupted in one segment. Expected: "within" on either column.
both       Both of these. Expected: either driver first.
new level  One label is absent from the training and reference rows. Expected: "new_level".
emptied    The strongest feature is missing in every row. Expected: "within" on that column.
harmless   Two added columns drift, besides a "within" change. Expected: neither is a driver.
halves     Nothing is altered. Expected: no verdict and no driver.

Except for "halves", a case counts if the metric changes by at least 15%.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

import offby
from benchmarks.real_tables import add_predictions, load_table, train_model

MIN_RELATIVE_CHANGE = 0.15
CASES_PER_KIND = 4
TABLE_NAMES = [
    "AER/CPS1988", "dplyr/storms", "Ecdat/Computers", "ggplot2/diamonds", "ggplot2/txhousing",
    "modeldata/ames", "modeldata/deliveries", "modeldata/hotel_rates", "modeldata/stackoverflow",
    "nycflights13/flights",
]  # fmt: skip


class Case(NamedTuple):
    kind: str
    reference: pd.DataFrame
    current: pd.DataFrame
    expected: set[tuple[str, str]]  # driver kinds and columns


def choose_segment(rows, columns, rng):
    """Return a column, and a mask of one of its labels or tails with 5% to 35% of the rows."""
    while True:
        name = rng.choice(columns)
        values = rows[name]
        if values.dtype == "category" or values.nunique() < 6:
            mask = values == rng.choice(values.dropna().unique())
        elif rng.random() < 0.5:
            mask = values >= values.quantile(rng.uniform(0.65, 0.9))
        else:
            mask = values <= values.quantile(rng.uniform(0.1, 0.35))
        if 0.05 <= mask.mean() <= 0.35:
            return name, mask.to_numpy()


def generate_cases(table, rng) -> Iterator[Case]:
    is_training = rng.random(len(table)) < 0.4
    training, rows = table[is_training], table[~is_training]
    model = train_model(training)
    features = model.feature_name_
    importance = pd.Series(model.booster_.feature_importance("gain"), features)
    strongest = importance[[name for name in features if table[name].dtype != "category"]].idxmax()

    def resample(current):
        name, mask = choose_segment(current, features, rng)
        return current[mask | (rng.random(len(current)) < 0.2)], {("mix", name)}

    def corrupt(current):
        name, mask = choose_segment(current, [each for each in features if each != strongest], rng)
        values = np.where(mask, rng.permutation(current[strongest]), current[strongest])
        return current.assign(**{strongest: values}), {("within", name), ("within", strongest)}

    def add_drift(rows, shift):
        version = np.where(rng.random(len(rows)) < 0.2 + shift / 2, "new", "old")
        return rows.assign(latency=rng.normal(shift, 1, len(rows)), version=version)

    for _ in range(CASES_PER_KIND):
        is_current = rng.random(len(rows)) < 0.5
        reference, current = add_predictions(model, rows[~is_current]), rows[is_current]
        (mixed, mix_drivers), (corrupted, within_drivers) = resample(current), corrupt(current)
        combined, combined_drivers = corrupt(mixed)
        for kind, altered, expected in [
            ("halves", current, set()),
            ("mix", mixed, mix_drivers),
            ("mix", *resample(current)),
            ("within", corrupted, within_drivers),
            ("both", combined, mix_drivers | combined_drivers),
        ]:
            yield Case(kind, reference, add_predictions(model, altered), expected)
        drifted = add_drift(add_predictions(model, corrupted), 1.0)
        yield Case("harmless", add_drift(reference, 0.0), drifted, set())
    emptied = add_predictions(model, current.assign(**{strongest: np.nan}))
    yield Case("emptied", reference, emptied, {("within", strongest)})
    for name in table.select_dtypes("category"):
        shares = table[name].value_counts(normalize=True)
        if len(labels := shares[shares.between(0.04, 0.3)].index):
            label = rng.choice(labels)
            retrained = train_model(training[training[name] != label])
            known = add_predictions(retrained, reference[reference[name] != label])
            yield Case(
                "new level", known, add_predictions(retrained, current), {("new_level", name)}
            )


def is_correct(case, change):
    if case.kind == "halves":
        return change.verdict == "unclear" and not change.drivers
    if case.kind == "harmless":
        return not any({"latency", "version"} & set(each.columns) for each in change.drivers)
    return any(
        (driver.kind, column) in case.expected
        for driver in change.drivers[:1]
        for column in driver.columns
    )


def iter_counted_cases(seeds):
    for name in TABLE_NAMES:
        for seed in seeds:
            rng = np.random.default_rng(seed)
            for case in generate_cases(load_table(name, rng), rng):
                before, after = (
                    (rows["actual"] - rows["predicted"]).abs().mean()
                    for rows in (case.reference, case.current)
                )
                if case.kind == "halves" or abs(after / before - 1) >= MIN_RELATIVE_CHANGE:
                    yield name, case


def run_benchmark(seeds, verbose):
    outcomes = defaultdict(list)
    for name, case in iter_counted_cases(seeds):
        change = offby.evaluate(
            "actual", "predicted", data=case.current, reference=case.reference, leads=False
        ).change
        outcomes[case.kind].append(is_correct(case, change))
        if verbose and not outcomes[case.kind][-1]:
            print(
                name,
                case.kind,
                sorted(case.expected),
                change.text,
                *(d.text for d in change.drivers),
            )
    print("| case | correct |\n| --- | --- |")
    for kind, results in outcomes.items():
        print(f"| {kind} | {sum(results)} of {len(results)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--verbose", action="store_true", help="print each wrong answer")
    arguments = parser.parse_args()
    run_benchmark(arguments.seeds, arguments.verbose)
