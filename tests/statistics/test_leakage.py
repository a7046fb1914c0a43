import numpy as np
import pytest

from offby.statistics.leakage import find_leaks

ROW_COUNT = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def detect_leaks(rng, actual, **columns):
    unrelated = {f"x{index}": rng.normal(50, 10, len(actual)) for index in range(4)}
    columns = {name: np.asarray(values, float) for name, values in (unrelated | columns).items()}
    return find_leaks(np.asarray(actual, float), columns, "y")


def list_leaking_columns(rng, actual, **columns):
    return [set(leak.columns) for leak in detect_leaks(rng, actual, **columns)]


COPY_TRANSFORMS = {
    "exact": lambda y: y,
    "to cents": lambda y: y.round(2),
    "to integers": np.round,
    "to tens": lambda y: y.round(-1),
    "single precision": lambda y: y.astype(np.float32),
    "in cents": lambda y: 100 * y,
    "in thousands": lambda y: (y / 1000).round(3),
    "logarithm": np.log,
    "with missing values": lambda y: np.where(np.arange(len(y)) % 3, np.nan, y),
    "on a fifth of rows": lambda y: np.where(np.arange(len(y)) % 5, np.roll(y, 1), y),
}


@pytest.mark.parametrize("copy", COPY_TRANSFORMS)
def test_copy_is_detected(rng, copy):
    actual = rng.lognormal(6, 0.5, ROW_COUNT)
    assert list_leaking_columns(rng, actual, copy=COPY_TRANSFORMS[copy](actual)) == [{"copy"}]


def test_partial_copy_reports_match_fraction(rng):
    actual = rng.normal(500, 100, 1000)
    (leak,) = detect_leaks(
        rng, actual, final=np.where(np.arange(1000) < 300, actual, actual[::-1] + 1)
    )
    assert (leak.kind, leak.columns, leak.match_fraction) == ("copy", ("final",), 0.3)


@pytest.mark.parametrize(("center", "spread"), [(1e12, 1), (1e12, 1e3), (1e200, 1e199), (0, 1e-9)])
def test_detection_is_scale_invariant(rng, center, spread):
    actual, other = rng.normal(center, spread, (2, ROW_COUNT))
    assert list_leaking_columns(rng, actual, copy=actual, other=other) == [{"copy"}]


def test_rounded_target_matches_unrounded_column(rng):
    exact = rng.normal(500, 100, ROW_COUNT)
    assert list_leaking_columns(rng, exact.round(), exact=exact) == [{"exact"}]


def test_sums_and_products_are_detected(rng):
    a, b, c = rng.lognormal(4, 0.5, (3, ROW_COUNT))
    quantity = rng.integers(1, 9, ROW_COUNT)
    leaks_by_case = [
        detect_leaks(rng, a + b, a=a, b=b, c=c),
        detect_leaks(rng, (a + b - c).round(2), a=a.round(2), b=b.round(2), c=c.round(2)),
        detect_leaks(rng, (a.round(2) * quantity).round(2), a=a.round(2), quantity=quantity),
    ]
    assert [(leak.kind, leak.columns, leak.signs) for (leak,) in leaks_by_case] == [
        ("sum", ("a", "b"), (1, 1)),
        ("sum", ("a", "b", "c"), (1, 1, -1)),
        ("product", ("a", "quantity"), (1, 1)),
    ]


def test_small_term_of_sum_is_included(rng):
    net, fee = rng.lognormal(7, 1, ROW_COUNT).round(2), rng.choice([0, 0, 0, 2.5, 4], ROW_COUNT)
    assert list_leaking_columns(rng, net + fee, net=net, fee=fee) == [{"net", "fee"}]


def test_partial_sum_is_detected(rng):
    a, b = rng.poisson(40, (2, ROW_COUNT))
    actual = a + b + (rng.random(ROW_COUNT) < 0.1) * rng.integers(1, 30, ROW_COUNT)
    assert list_leaking_columns(rng, actual, a=a, b=b) == [{"a", "b"}]


def test_sum_is_detected_in_small_table(rng):
    a, b = rng.lognormal(4, 0.5, (2, 20)).round(2)
    assert list_leaking_columns(rng, a + b, a=a, b=b) == [{"a", "b"}]


@pytest.mark.parametrize("digits", [0, 2, 12])
@pytest.mark.parametrize("noise", [1, 3, 30])
def test_strong_predictor_is_not_leak(rng, noise, digits):
    a, b = rng.normal(500, 100, (2, ROW_COUNT)).round(digits)
    error = rng.normal(0, noise, ROW_COUNT)
    assert list_leaking_columns(rng, (a + error).round(digits), a=a) == []
    assert list_leaking_columns(rng, (a + b + error).round(digits), a=a, b=b) == []


def test_multiples_of_ten_are_not_treated_as_rounded(rng):
    listed = 10.0 * rng.integers(10, 90, ROW_COUNT)
    assert list_leaking_columns(rng, listed + rng.normal(0, 1.2, ROW_COUNT), listed=listed) == []
    assert list_leaking_columns(rng, listed - rng.integers(0, 4, ROW_COUNT), listed=listed) == []


@pytest.mark.parametrize("mean", [0.3, 3, 30])
def test_zero_inflated_counts_are_not_leaks(rng, mean):
    is_active = rng.random(ROW_COUNT) < 0.2
    actual, lag_1, lag_2 = rng.poisson(mean, (3, ROW_COUNT)) * is_active
    assert list_leaking_columns(rng, actual, lag_1=lag_1, lag_2=lag_2) == []


@pytest.mark.parametrize("noise", [0.3, 0.6, 2])
def test_correlated_ratings_are_not_leaks(rng, noise):
    ratings = rng.normal(3, 1, ROW_COUNT) + rng.normal(0, noise, (4, ROW_COUNT))
    actual, *others = ratings.round().clip(1, 5)
    assert list_leaking_columns(rng, actual, **dict(zip("abc", others, strict=True))) == []


def test_copy_of_rating_is_detected(rng):
    ratings = rng.integers(1, 6, ROW_COUNT)
    assert list_leaking_columns(rng, ratings, copy=ratings) == [{"copy"}]


def test_wide_table_has_no_false_leak(rng):
    for row_count in (5, 10, 30):
        columns = {f"c{index}": rng.integers(0, 10, row_count) for index in range(100)}
        assert list_leaking_columns(rng, rng.integers(0, 20, row_count), **columns) == []


def test_counter_is_not_leak_of_cumulative_target(rng):
    cumulative = rng.random(ROW_COUNT).cumsum()
    assert list_leaking_columns(rng, cumulative, day=np.arange(ROW_COUNT)) == []
