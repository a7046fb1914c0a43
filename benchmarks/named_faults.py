"""How often a pipeline fault is named, on real tables and LightGBM errors.

Run as ``python -m benchmarks.named_faults``. A model is trained on a random half of each table.
Each fault is added to the other half, in the fewest rows that make it 10% of the squared error.
"""

import argparse
import multiprocessing
from collections import defaultdict

import numpy as np

import offby
from benchmarks.real_tables import (
    COLUMNS,
    add_predictions,
    compute_squares,
    find_strongest_feature,
    load_table,
    train_model,
)

FAULT_SHARE = 0.1
MIN_FAULTY_ROWS, MAX_FAULTY_FRACTION = 10, 0.3
FAULT_CODES = {
    "sentinel_actual", "capped_actual", "repeated_prediction", "unit_mismatch", "lagged_prediction",
}  # fmt: skip


def is_large_enough(faulty, healthy):
    return compute_squares(faulty).mean() * (1 - FAULT_SHARE) >= compute_squares(healthy).mean()


def corrupt_rows(rows, rng, column, values):
    """Replace `column` in random rows, which the added column "source" marks."""
    order, squares = rng.permutation(len(rows)), compute_squares(rows)
    excess = (compute_squares(rows.assign(**{column: values})) - squares)[order].cumsum()
    count = max(MIN_FAULTY_ROWS, 1 + np.argmax(excess * (1 / FAULT_SHARE - 1) > squares.sum()))
    mask = np.isin(np.arange(len(rows)), order[: min(count, int(MAX_FAULTY_FRACTION * len(rows)))])
    source = np.where(mask, "c", rng.choice(["a", "b"], len(rows)))
    return rows.assign(**{column: np.where(mask, values, rows[column])}, source=source)


def cap_actual(rows):
    for cap in rows["actual"].quantile(np.arange(0.99, 0.5, -0.02), interpolation="lower"):
        if is_large_enough(capped := rows.assign(actual=rows["actual"].clip(upper=cap)), rows):
            break
    return capped


def iter_faulty_tables(rows, rng):
    """Yield a finding code, a variant, and the rows with that fault."""
    actual = rows["actual"]
    for value in (-9999, -1):
        yield "sentinel_actual", str(value), corrupt_rows(rows, rng, "actual", value)
    yield "capped_actual", "maximum", cap_actual(rows)
    for name, value in (("0", 0), ("the mean", actual.mean())):
        yield "repeated_prediction", name, corrupt_rows(rows, rng, "predicted", value)
    for factor in (100, 0.01, 10, 2.20462):
        yield "unit_mismatch", f"× {factor:.3g}", corrupt_rows(rows, rng, "actual", factor * actual)
    for lag in (1, 3):
        shifted = rows.assign(predicted=rows["predicted"].shift(lag))[lag:]
        yield "lagged_prediction", f"lag {lag}", shifted


def find_codes(rows):
    report = offby.evaluate("actual", "predicted", data=rows, leads=False)
    return {finding.code for finding in report.findings}


def fill_feature_with_zero(model, rows, rng):
    """Return the model's most important numeric feature, and rows in which it is sometimes 0."""
    feature = find_strongest_feature(model, rows, "number")
    predicted = add_predictions(model, rows.assign(**{feature: 0.0}))["predicted"]
    faulty = corrupt_rows(rows, rng, "predicted", predicted)
    is_zeroed = faulty.pop("source") == "c"
    return feature, faulty.assign(**{feature: faulty[feature].mask(is_zeroed, 0)})


def evaluate_table(name, seed):
    """Return whether each case gets the expected report on the table `name`."""
    rng = np.random.default_rng(seed)
    table = load_table(name, rng)
    is_training = rng.random(len(table)) < 0.5
    model = train_model(table[is_training])
    rows = add_predictions(model, table[~is_training])
    report = offby.evaluate("actual", "predicted", data=rows)
    outcomes = {
        "healthy: no finding": not report.findings,
        "healthy: no named fault": FAULT_CODES.isdisjoint(each.code for each in report.findings),
        "healthy: no placeholder": all(lead.corruption != "placeholder" for lead in report.leads),
    }
    for code, variant, faulty in iter_faulty_tables(rows, rng):
        if is_large_enough(faulty, rows):
            outcomes[f"`{code}`, {variant}"] = is_named = code in find_codes(faulty)
            if variant == "× 2.2":
                outcomes[f"`{code}`, {variant}, or a lead"] = is_named or has_lead(faulty, "source")
    feature, faulty = fill_feature_with_zero(model, rows, rng)
    if is_large_enough(faulty, rows):
        outcomes["a feature of 0: a lead"] = has_lead(faulty, feature)
    return outcomes


def has_lead(rows, column):
    return any(column in lead.columns for lead in offby.evaluate(data=rows).leads)


def run_benchmark(seed, verbose):
    outcomes = defaultdict(dict)
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = pool.starmap(evaluate_table, [(name, seed) for name in COLUMNS], chunksize=1)
    for name, result in zip(COLUMNS, results, strict=True):
        for case, is_correct in result.items():
            outcomes[case][name] = is_correct
    print("| case | tables |\n| --- | --- |")
    for case, results in sorted(outcomes.items()):
        failures = [name for name, is_correct in results.items() if verbose and not is_correct]
        print(f"| {case} | {sum(results.values())} of {len(results)} |", *failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--verbose", action="store_true", help="name each table that fails")
    arguments = parser.parse_args()
    run_benchmark(arguments.seed, arguments.verbose)
