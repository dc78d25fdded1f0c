"""Count the Scheffé tests that selection runs, and time it against its baselines."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import ndtr

import l1density as ld
from bench.jobs import run_jobs
from bench.timing import print_speedup, time_fastest_run, time_interleaved

PLOT_PATH = Path(__file__).parents[2] / "docs/rules.png"
EDGES = np.r_[-np.inf, np.linspace(-6, 6, 255), np.inf]
# The base-2 logarithm of the largest candidate count that is timed, by method.
MAX_EXPONENTS = {
    "auto": 16,
    "loss_weight": 13,
    "modified_minimum_distance": 12,
    "scheffe_tournament": 12,
    "minimum_distance": 9,
}
THREAD_VARIANTS = "1 thread", "default"


def discretize_normals(means, deviations):
    return np.diff(ndtr((EDGES - means[:, None]) / deviations[:, None]))


def create_normal_rows(rng, count):
    return discretize_normals(rng.uniform(-1, 1, count), rng.uniform(0.5, 2, count))


def create_mixture_rows(rng, count):
    components = [
        discretize_normals(rng.uniform(-3, 3, count), rng.uniform(0.3, 1.5, count))
        for _ in range(3)
    ]
    return np.einsum("kp,pkc->kc", rng.dirichlet(np.ones(3), count), components)


def create_random_rows(rng, count):
    return rng.dirichlet(np.ones(EDGES.size - 1), count)


def create_half_support_rows(rng, count, cell_count):
    """Return rows that are each uniform on a random half of the cells."""
    row = np.arange(cell_count) % 2 / (cell_count // 2)
    return rng.permuted(np.tile(row, (count, 1)), axis=1)


def count_tests():
    """Print the tests per candidate over 20 seeds, with the truth in or out of the candidates."""
    factories = {
        "normal": create_normal_rows,
        "mixture": create_mixture_rows,
        "random": create_random_rows,
    }
    for (name, create_rows), count in itertools.product(factories.items(), [1000, 10_000]):
        line = f"{name:<8}N = {count:<7,}"
        for sample_size, includes_truth in itertools.product([10_000, 100], [True, False]):
            ratios = []
            for seed in range(20):
                rng = np.random.default_rng([seed, count])
                rows = create_rows(rng, count + 1)
                counts = rng.multinomial(sample_size, rows[count // 3 if includes_truth else count])
                selection = ld.select(rows[:count], range(counts.size), counts=counts)
                ratios.append(selection.tests / count)
            line += (
                f"  n = {sample_size:,}, {'in' if includes_truth else 'out'}: "
                f"mean {np.mean(ratios):.2f}, max {max(ratios):.2f}"
            )
        print(line, "(target 4)", flush=True)
    # All rows are equidistant from the sample, and only the few rows that overlap a candidate
    # least raise its lower bound.
    for count in 1000, 10_000:
        rows = create_half_support_rows(np.random.default_rng(0), count, 2000)
        test_count = ld.select(rows, range(2000)).tests
        print(f"worst case, N = {count:,}: {test_count:,} tests, {test_count / count:.0f} N")


def benchmark_rows():
    rng = np.random.default_rng(1)
    rows = create_half_support_rows(rng, 8192, 500)
    true_indices = rng.integers(len(rows), size=1000)
    samples = [rng.choice(500, size=40, p=rows[index]) for index in true_indices]
    correct_count = np.sum(true_indices == [ld.select(rows, x).index for x in samples])
    print(f"selected the true row in {correct_count} of 1,000 samples (target 990)")
    select_row = partial(ld.select, rows, samples[0])
    timings = time_interleaved(
        {
            "1 thread": partial(select_row, workers=1),
            "default": select_row,
            "sum": lambda: rows.sum(axis=1),
        }
    )
    for variant in THREAD_VARIANTS:
        seconds = timings[variant].seconds
        print_speedup("8,192 rows", variant, seconds, "rows.sum", timings["sum"].seconds, 1 / 8)


def benchmark_likelihood():
    rng = np.random.default_rng(2)
    means, deviations = rng.uniform(-1.5, 1.5, 1000), np.exp(rng.uniform(-0.7, 2, 1000))
    # The candidates have different edges, dense near zero, and all supports cover the outliers.
    all_edges = np.sinh(np.linspace(-4.4, 4.4, 501) + rng.uniform(-0.008, 0.008, (1000, 501)))
    means[0], deviations[0] = 0, 1
    midpoints = (all_edges[:, 1:] + all_edges[:, :-1]) / 2
    all_heights = stats.norm.pdf(midpoints, means[:, None], deviations[:, None]) + 1e-300
    candidates = [
        ld.Density.from_histogram(heights, edges, density=True)
        for heights, edges in zip(all_heights, all_edges, strict=True)
    ]
    log_heights = np.log([f.coefficients[:, 0] for f in candidates])

    def select_by_search(x):
        tables = zip(log_heights, all_edges, strict=True)
        return np.argmax([row[edges.searchsorted(x) - 1].sum() for row, edges in tables])

    def select_by_counting(x):
        counts = np.diff(np.sort(x).searchsorted(all_edges))
        return np.einsum("kc,kc->k", log_heights, counts).argmax()

    truth = candidates[0]
    x = truth.rvs(100_000, 0)
    timings = time_interleaved(
        {
            "1 thread": lambda: ld.select(candidates, x, workers=1).index,
            "default": lambda: ld.select(candidates, x).index,
            "binary search": partial(select_by_search, x),
            "sort and count": partial(select_by_counting, x),
        }
    )
    assert {timing.result for timing in timings.values()} == {0}
    for variant in THREAD_VARIANTS:
        seconds = timings[variant].seconds
        for peer, target in ("binary search", 100), ("sort and count", 1):
            print_speedup("1,000 densities", variant, seconds, peer, timings[peer].seconds, target)

    outliers = ld.Density.from_histogram([1], [20, 30])
    contaminated = ld.Density.mixture([truth, outliers], [0.95, 0.05])
    x = contaminated.rvs(100_000, 0)
    errors = ld.cdist(candidates, [contaminated, truth])
    print(f"5% contamination: the best candidate's error is {errors[:, 0].min():.3f}")
    indices = {"select": ld.select(candidates, x).index, "likelihood": select_by_counting(x)}
    for name, index in indices.items():
        print(
            f"  {name} returns mean {means[index]:.2f}, deviation {deviations[index]:.2f}: "
            f"{errors[index, 0]:.3f} from the contaminated distribution (target 3 times the best), "
            f"{errors[index, 1]:.3f} from the uncontaminated one (target 0.1)"
        )


def benchmark_batch():
    rng = np.random.default_rng(3)
    grid = itertools.product(np.linspace(-1, 1, 8), np.linspace(0.5, 2, 8))
    candidates = [ld.Density.from_scipy(stats.norm(*parameters)) for parameters in grid]
    samples = np.array(
        [candidates[k].rvs(100, seed) for seed, k in enumerate(rng.integers(64, size=10_000))]
    )
    family = ld.Family(candidates)
    timings = time_interleaved(
        {
            "1 thread": lambda: family.select_many(samples, workers=1).indices.tolist(),
            "default": lambda: family.select_many(samples).indices.tolist(),
            "loop, Family.select": lambda: [family.select(x).index for x in samples],
            "loop, ld.select": lambda: [ld.select(candidates, x).index for x in samples],
        }
    )
    assert timings["default"].result == timings["loop, Family.select"].result
    for variant in THREAD_VARIANTS:
        seconds = timings[variant].seconds
        for peer in "loop, ld.select", "loop, Family.select":
            print_speedup("select_many", variant, seconds, peer, timings[peer].seconds, 10)


def plot_scaling():
    """Write docs/rules.png, and print the log-log slopes over the last two doublings of N."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    test_axes, time_axes = figure.subplots(1, 2)
    for (method, max_exponent), marker in zip(MAX_EXPONENTS.items(), "osD+^", strict=True):
        candidate_counts, test_counts, times = 2 ** np.arange(3, max_exponent + 1), [], []
        for count in candidate_counts:
            rng = np.random.default_rng(count)
            rows = create_mixture_rows(rng, count)
            x = rng.choice(rows.shape[1], size=10_000, p=rows[0])
            timing = time_fastest_run(partial(ld.select, rows, x, method=method, workers=1), 0.5)
            test_counts.append(timing.result.tests)
            times.append(timing.seconds)
        slopes = [np.log2(values[-1] / values[-3]) / 2 for values in (test_counts, times)]
        print(f"{method:<26}tests grow as N^{slopes[0]:.2f}, time as N^{slopes[1]:.2f}", flush=True)
        test_axes.loglog(candidate_counts, test_counts, marker=marker, markersize=4, label=method)
        time_axes.loglog(candidate_counts, times, marker=marker, markersize=4)
        if method in ("auto", "loss_weight", "minimum_distance"):
            label, position = f" slope {slopes[1]:.1f}", (candidate_counts[-1], times[-1])
            time_axes.annotate(label, position, (0, 5), textcoords="offset points", ha="right")
    for axes, label in (test_axes, "tests"), (time_axes, "seconds, on one thread"):
        axes.set(xlabel="candidates, N", ylabel=label)
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False, fontsize=9)
    figure.savefig(PLOT_PATH, dpi=100)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        test_counts=count_tests,
        rows=benchmark_rows,
        likelihood=benchmark_likelihood,
        batch=benchmark_batch,
        scaling=plot_scaling,
    )
