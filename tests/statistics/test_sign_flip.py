import numpy as np
import pytest
from scipy import stats

from offby.statistics.sign_flip import ClusterEffects


def compute_exact_p_value(totals):
    return (
        2
        * stats.permutation_test(
            [totals], np.sum, permutation_type="samples", alternative="greater"
        ).pvalue
    )


@pytest.mark.parametrize(("cluster_count", "is_bounded"), [(7, False), (8, True)])
def test_unanimous_clusters_have_sign_test_p_value(cluster_count, is_bounded):
    effects = ClusterEffects(
        3.0 ** np.arange(cluster_count), np.full(cluster_count, 1 / cluster_count)
    )
    assert (effects.compute_lower_bound(0.009) > 0) == is_bounded  # 2 / 2⁸ < 0.009 < 2 / 2⁷
    assert effects.negate().compute_lower_bound(0.009) == -np.inf


def test_exact_test_rejects_at_lower_bound():
    totals = np.random.default_rng(0).lognormal(size=12) - 0.1
    bound = ClusterEffects(totals, np.full(12, 1 / 12)).compute_lower_bound(0.05)
    assert 0.05 / 20 < compute_exact_p_value(totals - bound / 12) <= 0.05
