"""Clusters on loopback, and partitioned columns."""

import copy
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse, stats
from scipy.spatial.distance import squareform

import l1density as ld
from builders import assert_valid_density, make_arbitrary_density
from l1density._samples import dask_column


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


KINDS = {
    "rows": lambda rng: rng.random((700, 40)),
    "float32": lambda rng: rng.random((300, 40), dtype=np.float32),
    "sparse": lambda rng: sparse.csr_array(rng.random((300, 40)) ** 9 > 0.05, dtype=float),
    "densities": lambda rng: [make_arbitrary_density(rng) for _ in range(300)],
    "histograms": lambda rng: [ld.HistogramND(h, [range(4)] * 2) for h in rng.random((300, 3, 3))],
    "sketch": lambda rng: ld.sketch(rng.random((300, 40)), size=64),
}


@pytest.mark.parametrize("kind", KINDS)
def test_distances_equal_the_local_ones(client, rng, kind):
    items, tolerance = (
        KINDS[kind](rng),
        {"rtol": 1e-4 if kind == "float32" else 1e-10, "atol": 1e-15},
    )
    np.testing.assert_allclose(ld.pdist(items, client=client), ld.pdist(items), **tolerance)
    distances = ld.cdist(
        items[:150], items, metric=None if kind == "sketch" else "tv", client=client
    )
    expected = ld.cdist(items[:150], items, metric=None if kind == "sketch" else "tv")
    np.testing.assert_allclose(distances, expected, **tolerance)
    for k in 3, 200:
        np.testing.assert_allclose(
            ld.nearest(items, k, client=client)[1], ld.nearest(items, k)[1], **tolerance
        )


@pytest.mark.parametrize("kind", KINDS)
def test_cdist_of_equal_inputs_is_exactly_symmetric(client, rng, kind):
    items = KINDS[kind](rng)
    expected = squareform(ld.pdist(items, client=client))
    out = np.full(expected.shape, np.nan)
    ld.cdist(items, copy.deepcopy(items), out=out, client=client)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("kind", ["float32", "densities", "histograms", "sketch"])
def test_cdist_of_unequal_inputs_is_not_mirrored(client, rng, kind):
    items = KINDS[kind](rng)
    np.testing.assert_allclose(
        ld.cdist(items[:20], items[1:21], client=client), ld.cdist(items[:20], items[1:21])
    )


def test_nearest_breaks_ties_by_lowest_index(client, rng):
    rows = rng.multinomial(4, [0.25] * 4, size=500) / 4
    np.testing.assert_array_equal(ld.nearest(rows, 30, client=client), ld.nearest(rows, 30))


def test_tiles_are_written_to_a_memory_map_with_progress_and_eps(client, rng, tmp_path):
    rows, fractions = rng.random((400, 30)), []
    out = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", shape=(400 * 399 // 2,))
    assert ld.pdist(rows, eps=0.1, out=out, client=client, progress=fractions.append) is out
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), ld.pdist(rows), rtol=0.1)
    assert (len(fractions) > 3, fractions[-1]) == (True, 1)


def test_invalid_row_is_reported_by_its_global_index(client, rng):
    rows = rng.random((400, 5))
    rows[333, 2] = -1
    with pytest.raises(ValueError, match="row 333"):
        ld.pdist(rows, client=client)
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        ld.pdist(rows, client="here")


def test_selections_equal_the_local_ones(client, rng):
    family = ld.Family({mean: stats.norm(mean) for mean in range(8)})
    samples = [rng.normal(rng.integers(8), size=rng.integers(50, 900)).round(2) for _ in range(60)]
    samples[41] = rng.normal(3, size=3000).round()
    local, distributed = family.select_many(samples), family.select_many(samples, client=client)
    assert (distributed.names, distributed[41], distributed[41].step) == (local.names, local[41], 1)
    np.testing.assert_array_equal([distributed.slack, distributed.fits], [local.slack, local.fits])


def kill_worker(client):
    client.wait_for_workers(2)
    pid = next(iter(client.run(os.getpid).values()))
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("job", ["pdist", "nearest", "select_many"])
def test_result_is_unchanged_if_a_worker_is_killed(client, rng, job):
    rows, killed = rng.random((1500, 200)), []

    def kill_once(fraction):
        if fraction > 0.2 and not killed:
            killed.append(fraction)
            kill_worker(client)

    samples = rng.integers(200, size=(400, 30))
    call = {
        "pdist": lambda **options: ld.pdist(rows, **options),
        "nearest": lambda **options: ld.nearest(rows, 3, **options),
        "select_many": lambda **options: (
            ld.Family(rows[:200]).select_many(samples, **options).indices
        ),
    }[job]
    np.testing.assert_allclose(call(client=client, progress=kill_once), call(), rtol=1e-12)
    assert killed[0] < 0.5


def test_estimate_completes_if_a_worker_is_killed_while_reading(client, tmp_path):
    marker = tmp_path / "killed"

    def read_partition(index):
        if index == 5 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.random.default_rng(index).gamma(3, size=50_000)

    x = da.concatenate(
        [da.from_delayed(dask.delayed(read_partition)(k), (50_000,), float) for k in range(10)]
    )
    with dask.config.set(scheduler=client):
        f = ld.estimate(x)
    assert (f.n, marker.exists()) == (500_000, True)
    assert ld.distance(f, stats.gamma(3)) < 0.005


CASES = {
    "gamma": (lambda rng, n: rng.gamma(3, size=n), stats.gamma(3)),
    "sorted Cauchy": (lambda rng, n: np.sort(rng.standard_cauchy(n)), stats.cauchy()),
    "rounded": (lambda rng, n: rng.normal(size=n).round(1), stats.norm()),
    "zeros": (
        lambda rng, n: np.where(rng.random(n) < 0.3, 0, rng.gamma(3, size=n)),
        ld.Density.mixture([ld.Density.from_pmf([0], [1]), stats.gamma(3)], [3, 7]),
    ),
}


@pytest.mark.parametrize("model", [ld.estimate, ld.kde, ld.histogram])
@pytest.mark.parametrize("case", CASES)
def test_partitioned_estimates_are_as_accurate_as_local_ones(rng, model, case):
    draw, truth = CASES[case]
    x = draw(rng, 400_000)
    local, distributed = model(x), model(da.from_array(x, chunks=70_000))
    assert_valid_density(distributed)
    assert (distributed.n, distributed.step) == (local.n, local.step)
    np.testing.assert_allclose(distributed.atoms, local.atoms)
    assert ld.distance(distributed, truth) < 1.15 * ld.distance(local, truth) + 0.001


def test_explicit_bandwidth_meets_its_tolerance(rng):
    x = rng.standard_cauchy(200_000)
    assert ld.distance(ld.kde(da.from_array(x, 30_000), 0.01), ld.kde(x, 0.01, tol=0)) < 1e-4


def test_small_columns_give_the_local_result(rng):
    times = np.datetime64("2020-01-01", "s") + rng.integers(10**6, size=3000).astype("m8[s]")
    frame = pd.DataFrame({"x": np.r_[rng.normal(size=2999), np.nan], "t": times})
    parts = dd.from_pandas(frame, npartitions=5)
    for name in frame:
        local, distributed = (ld.estimate(each[name], nan_policy="omit") for each in (frame, parts))
        assert (ld.distance(local, distributed), distributed.summary()) == (0, local.summary())
    with pytest.raises(ValueError, match="1 missing"):
        ld.kde(parts["x"])
    with pytest.raises(ValueError, match="is empty"):
        ld.kde(parts["x"][parts["x"] > 99])


def test_partitioned_selection_is_exact_or_finely_rounded(rng, monkeypatch):
    distributions, x = (
        [stats.norm(mean) for mean in (0, 0.02, 0.04)],
        rng.normal(0.02, size=500_000),
    )
    local, column = ld.select(distributions, x), da.from_array(x, chunks=90_000)
    assert ld.select(distributions, column) == local
    monkeypatch.setattr(dask_column, "MAX_TESTED_EXACTLY", 1000)
    for rounded in ld.select(distributions, column), ld.Family(distributions).select(column):
        assert (rounded.index, rounded.fits, rounded.n) == (1, True, x.size)
        assert rounded.step == pytest.approx(1 / stats.norm.pdf(0) / 4096, rel=1e-3)
    np.testing.assert_allclose(
        ld.select(distributions, column).lower_bounds, local.lower_bounds, atol=5e-4
    )
    rows, cells = rng.random((5, 9)), rng.integers(9, size=200_000)
    assert ld.select(rows, da.from_array(cells, 30_000)) == ld.select(rows, cells)


@pytest.mark.parametrize("alternative", [stats.norm(0, 1e-6), ld.Density.from_pmf([1e-5], [1])])
def test_partitioned_selection_resolves_narrow_peaks_and_atoms(rng, monkeypatch, alternative):
    distributions = [
        ld.Density.mixture([stats.norm(), part], [7, 3])
        for part in (alternative, ld.Density.from_pmf([0], [1]))
    ]
    monkeypatch.setattr(dask_column, "MAX_TESTED_EXACTLY", 1000)
    choice = ld.select(distributions, da.from_array(distributions[1].rvs(300_000, 0), 70_000))
    assert (choice.index, choice.fits, choice.ruled_out, choice.step > 0) == (1, True, [0], True)


def test_nondeterministic_or_oversized_column_is_rejected(rng, monkeypatch):
    x = da.from_array(rng.normal(size=200_000), chunks=50_000)
    with pytest.raises(ValueError, match="computed again"):
        ld.estimate(x.map_blocks(lambda part: np.random.default_rng().random(part.size)))
    monkeypatch.setattr(dask_column, "MAX_POINTS", 100_000)
    with pytest.raises(ValueError, match="over 100,000 distinct values"):
        ld.kde(x, tol=0)


def test_explicit_bins_count_across_partitions():
    x = np.random.default_rng(0).normal(size=400_000)
    x[::5] = 0.3
    x[::500] = 0.7 - 0.4
    edges = np.r_[-9, -1, 0.3, 2, 9]
    f = ld.histogram(da.from_array(x, chunks=70_000), edges)
    counts = f.coefficients[:, 0] * np.diff(edges) * x.size
    np.testing.assert_allclose(counts, np.histogram(np.delete(x, np.s_[::5]), edges)[0])


def test_random_variables_keep_their_parameters_on_the_workers(client, rng):
    normals = [stats.Normal(mu=mu, sigma=1) for mu in (10, 20)]
    family = ld.Family([*normals, stats.Mixture([normal + 20 for normal in normals])])
    samples = [rng.normal(20, size=100), rng.normal(10, size=100), rng.normal([30, 40] * 50)]
    results = family.select_many(samples, client=client)
    assert (results.names, results.fits.all()) == ([1, 0, 2], True)
