"""The binomial sampler that splits counts into a training and a holdout part."""

import numpy as np
import pytest
from scipy import stats

from l1density import _core


def split_counts(counts, seed):
    return _core.split_counts(np.asarray(counts, float), seed)


@pytest.mark.parametrize("trial_count", [1, 16, 17, 19, 24, 100, 4096, 4097, 10**6, 10**12, 2**53])
def test_holdout_counts_are_binomial(trial_count):
    draws = split_counts(np.full(400_000, trial_count), seed=trial_count)
    # At 2^53 trials the normal cdf is within 1e-8 of the binomial one.
    normal = stats.norm(trial_count / 5, 0.4 * trial_count**0.5)
    distribution = normal if trial_count == 2**53 else stats.binom(trial_count, 0.2)
    cuts = np.unique(np.floor(normal.mean() + normal.std() * np.linspace(-4, 4, 500))) + 0.5
    cuts = cuts[(distribution.cdf(cuts) > 2e-5) & (distribution.sf(cuts) > 2e-5)]
    edges = np.r_[-np.inf, cuts, np.inf]
    observed = np.histogram(draws, edges)[0]
    assert stats.chisquare(observed, np.diff(distribution.cdf(edges)) * draws.size).pvalue > 1e-3
    assert ((draws >= 0) & (draws <= trial_count) & (draws % 1 == 0)).all()


def test_low_bits_are_uniform_at_the_largest_count():
    draws = split_counts(np.full(50_000, 2**53), seed=0).astype(np.int64)
    assert stats.chisquare(np.bincount(draws % 64)).pvalue > 1e-3


def test_seed_determines_the_split():
    counts = [3, 16, 17, 100, 4096, 4097, 10**9, 2**53]
    expected = [0, 3, 3, 22, 828, 819, 199999014, 1801439928231961]
    assert split_counts(counts, seed=0).tolist() == expected
