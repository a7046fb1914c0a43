"""Tables and accessors that the tests of the lead search share."""

from benchmarks.simulations.leads import evaluate_table
from benchmarks.simulations.slice_tables import (
    add_predictions,
    make_unrelated_columns,
    sample_labels,
)


def make_biased_shop_table(rng, row_count=4000, shift=-3.0):
    """The errors are standard normal, plus `shift` in shop "v3", which has 10% of the rows."""
    shop = sample_labels(rng, row_count, 10)
    error = rng.normal(size=row_count) + shift * (shop == "v3").to_numpy()
    table = make_unrelated_columns(rng, row_count, 3).with_columns(shop=shop)
    return add_predictions(rng, table, error)


def find_lead_columns(table, **options):
    return [lead.columns for lead in evaluate_table(table, **options).leads]


def get_finding(report, code):
    [finding] = [finding for finding in report.findings if finding.code == code]
    return finding
