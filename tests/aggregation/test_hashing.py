import struct

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offby
from offby.aggregation.hashing import hash_rows

GOLDEN_RATIO = 0x9E3779B97F4A7C15


def mix_bits(bits):
    """The finalizer of SplitMix64, on Python integers."""
    bits %= 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def hash_text(text):
    data = text.encode()
    return sum(
        mix_bits(
            int.from_bytes(data[start : start + 8], "little") + (len(data) - start) * GOLDEN_RATIO
        )
        for start in range(0, len(data) or 1, 8)
    )


@given(st.lists(st.tuples(st.text(max_size=12), st.floats(allow_nan=False)), min_size=1))
def test_hash_rows_matches_scalar_definition(rows):
    expected = [
        mix_bits(
            mix_bits(hash_text(text) + GOLDEN_RATIO)
            + int.from_bytes(struct.pack(">d", number + 0.0))
        )
        for text, number in rows
    ]
    assert hash_rows(pl.DataFrame(rows, orient="row")).tolist() == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (pl.Series([7, 0, None], dtype=pl.Int8), pl.Series([7.0, -0.0, -np.nan])),
        (pl.Series(["a", "", None]), pl.Series(["a", "", None], dtype=pl.Categorical)),
    ],
)
def test_hash_rows_ignores_dtype(left, right):
    assert hash_rows([left]).tolist() == hash_rows([right]).tolist()
    assert len(set(hash_rows([left]))) == 3


def test_numpy_integer_seed_equals_python_integer():
    rows = {"x": np.arange(40), "y": np.arange(40) ** 2, "g": np.arange(40) % 9}
    fits = [offby.fit("y", "x", data=rows, group="g", seed=seed) for seed in (1, np.int64(1), 2)]
    assert fits[0].report.scores == fits[1].report.scores != fits[2].report.scores
