"""Time sketches and approximate distances on one thread, against NumPy and exact distances.

The `large` job takes four minutes and 5 GB of memory.
"""

import itertools
from functools import partial

import numpy as np
from scipy import stats

import l1density as ld
from bench.baselines.numpy_sketch import build_numpy_sketch
from bench.datasets import testbed
from bench.jobs import run_jobs
from bench.timing import print_speedup, time_fastest_run, time_interleaved, time_once

# A call with `eps` should take at most 1.2 times as long as the exact call.
OVERHEAD_TARGET = 1 / 1.2


def create_noisy_histograms(rng, count, piece_count):
    """Return histograms with random edges and heights, which no coarser grid approximates."""
    all_edges = (np.r_[0, np.sort(rng.random(piece_count - 1)), 1] for _ in range(count))
    return [
        ld.Density.from_histogram(rng.random(piece_count), edges, density=True)
        for edges in all_edges
    ]


def create_kernel_estimates(rng, count, piece_count, location_deviation=0.0):
    size = piece_count // 3 + 1
    samples = (rng.normal(location_deviation * rng.normal(), size=size) for _ in range(count))
    return [ld.kde(x, 0.15, tol=0, step=0, atoms=None) for x in samples]


def compute_max_relative_error(approximate, exact):
    return np.max(np.abs(approximate - exact) / np.where(exact > 0, exact, 1))


def compute_median_distances(values):
    return np.concatenate(
        [np.median(np.abs(values[k + 1 :] - values[k]), axis=1) for k in range(len(values) - 1)]
    )


def benchmark_against_numpy():
    rng, size = np.random.default_rng(0), 512
    densities = create_noisy_histograms(rng, 200, 500)
    ours, peer = time_interleaved(
        {
            "ours": partial(ld.sketch, densities, size=size, workers=1),
            "numpy": partial(build_numpy_sketch, rng, densities, size),
        }
    ).values()
    for approximate in ours.result.pdist(), compute_median_distances(peer.result):
        assert compute_max_relative_error(approximate, ld.pdist(densities)) < 0.4
    print_speedup("sketch", "constant pieces", ours.seconds, "cauchy, cumsum", peer.seconds, 10)

    rows = rng.dirichlet(np.ones(50), size=600)
    targets = {"geometric_mean": 50, "median": 1}
    sketches = {name: ld.sketch(rows, size=1001, estimator=name) for name in targets}
    timings = time_interleaved(
        {name: partial(sketch.pdist, workers=1) for name, sketch in sketches.items()}
        | {"numpy": partial(compute_median_distances, sketches["median"].values)}
    )
    peer = timings["numpy"]
    assert np.array_equal(timings["median"].result, np.minimum(peer.result, 2))
    for name, target in targets.items():
        print_speedup(
            "Sketch.pdist", name, timings[name].seconds, "np.median", peer.seconds, target
        )


def compare_with_exact(job, densities, eps, target):
    """Time `pdist` once with `eps` and once without, and check the error bound."""
    our_seconds, approximate = time_once(partial(ld.pdist, densities, eps=eps, workers=1))
    exact_seconds, exact = time_once(partial(ld.pdist, densities, workers=1))
    max_error = compute_max_relative_error(approximate, exact)
    assert max_error <= eps
    print_speedup(job, f"eps={eps}", our_seconds, "exact", exact_seconds, target)
    print(f"median distance {np.median(exact):.3f}, maximum relative error {max_error:.2%}")


def benchmark_kernel_estimates():
    densities = create_kernel_estimates(np.random.default_rng(1), 2000, 20_000)
    compare_with_exact("2,000 kernel estimates", densities, eps=0.05, target=10)


def generate_overhead_inputs(rng):
    """Yield named collections, most of which approximation cannot accelerate."""
    smooth = create_kernel_estimates(rng, 600, 2000, location_deviation=0.5)

    def perturb_density(f, weight):
        return ld.Density.mixture([f, ld.Density.from_histogram([1], [0, 1])], [1, weight])

    yield "two densities", smooth[:2]
    yield "3 rows of 4", rng.random((3, 4))
    yield "30 smooth", smooth[:30]
    yield "200 smooth", smooth[:200]
    yield "600 smooth", smooth
    yield "noisy", create_noisy_histograms(rng, 1000, 1000)
    yield "identical", smooth[:1] * 600
    yield "near-duplicates", [perturb_density(smooth[0], 1e-6 * k) for k in range(600)]
    yield "two tight clusters", [perturb_density(smooth[k % 2], 1e-6 * k) for k in range(600)]
    yield "gradual drift", [perturb_density(smooth[0], 1e-3 * k) for k in range(600)]
    yield "a tenth noisy", create_noisy_histograms(rng, 60, 2000) + smooth[:540]
    yield "a third noisy", create_noisy_histograms(rng, 200, 2000) + smooth[:400]
    large = create_noisy_histograms(rng, 1, 10**6)
    yield "unequal piece counts", large + create_kernel_estimates(rng, 600, 30)
    yield "disjoint", create_kernel_estimates(rng, 600, 2000, location_deviation=1e4)
    yield (
        "point masses",
        [ld.Density.from_pmf(rng.integers(10**5, size=999), np.ones(999)) for _ in range(800)],
    )
    edges = np.linspace(-5, 5, 4001)
    heights = stats.norm.pdf(edges[1:], rng.normal(size=(1500, 1)))
    yield "shared bins", [ld.Density.from_histogram(row, edges) for row in heights]
    yield "smooth rows", heights / heights.sum(axis=1, keepdims=True)
    yield "random rows", rng.dirichlet(np.ones(2000), size=1500)
    yield "narrow rows", rng.dirichlet(np.ones(8), size=4000)


def benchmark_overhead():
    for name, distributions in generate_overhead_inputs(np.random.default_rng(2)):
        run_pdist = partial(ld.pdist, distributions, workers=1)
        ours, exact = time_interleaved(
            {"eps": partial(run_pdist, eps=0.05), "exact": run_pdist}, budget_seconds=2
        ).values()
        assert compute_max_relative_error(ours.result, exact.result) <= 0.05
        print_speedup(name, "eps=0.05", ours.seconds, "exact", exact.seconds, OVERHEAD_TARGET)


def benchmark_crossover():
    """Find the count at which `eps` switches from exact distances to a sketch.

    The input is 30 wide histograms, and near-duplicates that no projection can distinguish.
    """
    rng = np.random.default_rng(5)
    edges, heights = np.linspace(0, 1, 1001), rng.random(1000)
    densities = [ld.Density.from_histogram([1], [0, 10.0**k]) for k in range(30)]
    for count in 2000, 4000, 8000:
        while len(densities) < count:
            densities.append(ld.Density.from_histogram(heights, edges + 1e-6 * rng.random(1001)))
        compare_with_exact(f"{count:,} near-duplicates", densities, eps=0.5, target=OVERHEAD_TARGET)


def benchmark_large_collection():
    densities = create_noisy_histograms(np.random.default_rng(3), 20_000, 2000)
    sketch_seconds, sketch = time_once(partial(ld.sketch, densities, size=400, workers=1))
    pdist_seconds, approximate = time_once(partial(sketch.pdist, workers=1))
    exact_seconds, exact = time_once(partial(ld.pdist, densities, workers=1))
    total_seconds = sketch_seconds + pdist_seconds
    print_speedup("20,000 of 2,000 pieces", "size=400", total_seconds, "exact", exact_seconds, 5)
    print(
        f"sketch {sketch_seconds:.1f} s, pdist {pdist_seconds:.1f} s; "
        f"relative standard deviation {np.std(approximate[::97] / exact[::97]):.1%}"
    )


def fit_scaling_exponents():
    """Double N, n and 1 / eps² four times each. The time bound is (N² + N n) log N / eps²."""
    rng, factors = np.random.default_rng(4), 2 ** np.arange(5)
    series = {
        "N": [(250 * factor, 200, 0.3) for factor in factors],
        "n": [(100, 500 * factor, 0.3) for factor in factors],
        "1 / eps²": [(500, 100, 0.3 / factor**0.5) for factor in factors],
    }
    for variable, configurations in series.items():
        times = []
        for count, piece_count, eps in configurations:
            densities = create_noisy_histograms(rng, count, piece_count)
            seconds, sketch = time_fastest_run(partial(ld.sketch, densities, eps=eps, workers=1), 1)
            times.append((seconds, time_fastest_run(partial(sketch.pdist, workers=1), 0.5).seconds))
        slopes = np.polyfit(np.log(factors), np.log(times), 1)[0]
        print(f"exponent of {variable}: sketch {slopes[0]:.2f}, pdist {slopes[1]:.2f}")


def select_with_sketch(candidates, sample, eps):
    distances = ld.sketch(candidates, eps=eps, workers=1).pdist(workers=1)
    return ld.Family(candidates, distances=distances, eps=eps, workers=1).select(sample)


def benchmark_bandwidth_selection():
    """Select among about √n kernel estimates of n points, using n^(5/4) held-out points."""
    truth = testbed.MARRON_WAND[7]
    for n, kernel in itertools.product([2000, 8000], ["uniform", "triangular"]):
        rng = np.random.default_rng(n)
        training, held_out = truth.sample(rng, n), truth.sample(rng, round(n**1.25))
        bandwidths = np.geomspace(0.005, 2, round(n**0.5))
        candidates = [ld.kde(training, bandwidth, kernel=kernel, tol=0) for bandwidth in bandwidths]
        errors = [testbed.compute_l1_error(truth, f.cdf) for f in candidates]
        calls = {
            method: partial(ld.select, candidates, held_out, method=method, workers=1)
            for method in ("minimum_distance", "loss_weight", "auto")
        } | {"sketched": partial(select_with_sketch, candidates, held_out, eps=0.2)}
        line = f"n = {n:,}, {len(candidates)} {kernel}, best error {min(errors):.4f}:"
        for name, call in calls.items():
            seconds, selection = time_once(call)
            line += f"  {name} {errors[selection.index]:.4f} in {seconds:.3f} s"
        print(line, flush=True)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        numpy=benchmark_against_numpy,
        estimates=benchmark_kernel_estimates,
        overhead=benchmark_overhead,
        crossover=benchmark_crossover,
        large=benchmark_large_collection,
        scaling=fit_scaling_exponents,
        bandwidth=benchmark_bandwidth_selection,
    )
