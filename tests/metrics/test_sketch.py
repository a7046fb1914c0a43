import numpy as np
import pytest

import offby
from offby.metrics import sketch

rng = np.random.default_rng(0)
ERRORS = rng.lognormal(size=100_000)


def score_in_batches(errors, batch_count):
    tally = offby.Tally(metrics="median_ae")
    for batch in np.array_split(errors, batch_count):
        tally.update(batch, 0 * batch)
    return tally.scores()


def test_compressed_median_is_close_marked_and_independent_of_order(monkeypatch):
    monkeypatch.setattr(sketch, "MAX_ENTRY_COUNT", 20_000)
    scores = score_in_batches(ERRORS, 7)
    assert scores.approximate == ("median_ae",)
    assert scores.metrics["median_ae"] == pytest.approx(np.median(ERRORS), rel=2**-9)
    assert score_in_batches(np.sort(ERRORS), 31).metrics == scores.metrics


def test_compressed_group_medians_are_close(monkeypatch):
    monkeypatch.setattr(sketch, "MAX_ENTRY_COUNT", 50_000)
    errors = np.tile(ERRORS, 3) * np.repeat([1, 1e-9, 1e9], len(ERRORS))
    keys = np.repeat([2, 0, 1], len(ERRORS))
    groups = offby.score_by(errors, 0 * errors, by=keys, metrics="median_ae")
    expected = np.median(ERRORS) * np.array([1e-9, 1e9, 1])
    assert groups["median_ae"].to_numpy() == pytest.approx(expected, rel=2**-8, abs=0)


def test_median_of_arrays_is_exact_at_any_size(monkeypatch):
    monkeypatch.setattr(sketch, "MAX_ENTRY_COUNT", 100)
    scores = offby.score(ERRORS, 0 * ERRORS, metrics="median_ae")
    assert (scores.metrics["median_ae"], scores.approximate) == (np.median(ERRORS), ())


def test_group_without_weight_has_undefined_median():
    groups = offby.score_by(
        [1, 2, 4, 8], [0] * 4, by=[0, 1, 1, 2], sample_weight=[0, 1, 1, 0], metrics="median_ae"
    )
    assert groups["median_ae"].to_list() == pytest.approx([np.nan, 3, np.nan], nan_ok=True)
