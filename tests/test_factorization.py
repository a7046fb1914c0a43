import numpy as np
import pandas as pd
import polars as pl
import pytest

from offby.factorization import assign_bins, factorize_rows


@pytest.mark.parametrize(("row_count", "level_count"), [(0, 1), (1, 1), (999, 3), (50_000, 40_000)])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_codes_match_pandas(row_count, level_count, dtype):
    values = np.random.default_rng(0).integers(level_count, size=row_count)
    expected_codes, expected_levels = pd.factorize(values)
    for columns in ({"a": values}, {"a": values // 2, "b": values % 2}):
        codes, indices = factorize_rows(pl.DataFrame(columns).cast(dtype))
        assert (codes == expected_codes).all()
        assert (values[indices] == expected_levels).all()


def test_signed_zeros_are_equal_and_null_is_distinct():
    codes, _ = factorize_rows(pl.DataFrame({"a": [0.0, -0.0, None, None]}))
    assert codes.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("last_key", [3, 99])
def test_factorize_rows_handles_key_that_first_occurs_late(last_key):
    keys = [*[4, 3, 2, 1, 0] * 2000, last_key]
    distinct = list(dict.fromkeys(keys))
    codes, first_rows = factorize_rows(pl.DataFrame({"key": keys}))
    assert codes.tolist() == list(map(distinct.index, keys))
    assert first_rows.tolist() == list(map(keys.index, distinct))


@pytest.mark.parametrize("edge_count", [0, 1, 64, 300])
@pytest.mark.parametrize("row_count", [10, 5000])
def test_assign_bins_matches_numpy(edge_count, row_count):
    values = np.random.default_rng(0).integers(-2, edge_count + 2, row_count)
    edges = np.arange(edge_count)
    assert assign_bins(edges, values).tolist() == np.digitize(values, edges).tolist()
