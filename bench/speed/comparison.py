"""Measure the false positive rate of `compare`, and time it against kernel estimates on a grid."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import gaussian_kde

import l1density as ld
from bench.jobs import run_jobs
from bench.timing import print_speedup, time_interleaved
lazy from bench.datasets.flights import load_delays_by_day

rng = np.random.default_rng(61)
SAMPLERS = {
    "Normal": lambda n: rng.normal(size=n),
    "Poisson": lambda n: rng.poisson(3, n),
    "70% zeros": lambda n: np.where(rng.random(n) < 0.7, 0, rng.gamma(2, size=n)),
    "99% zeros": lambda n: np.where(rng.random(n) < 0.99, 0, rng.gamma(2, size=n)),
}
SIZE_PAIRS = (10, 10), (50, 50), (200, 200), (5000, 5000), (10, 3000), (100, 10_000), (500, 20_000)


def estimate_false_positive_rate(draw_sample, size_pair) -> float:
    """Return the fraction of pairs from one distribution whose distance exceeds the noise floor."""
    sizes = np.repeat(size_pair, 40)
    return np.mean(
        [ld.compare([draw_sample(n) for n in sizes]).differs[:40, 40:] for _ in range(200)]
    )


def measure_false_positives() -> None:
    print("| Sizes |", " | ".join(f"{a:,} and {b:,}" for a, b in SIZE_PAIRS), "|")
    for name, draw_sample in SAMPLERS.items():
        rates = [estimate_false_positive_rate(draw_sample, pair) for pair in SIZE_PAIRS]
        print(f"| {name} |", " | ".join(f"{100 * rate:.1f}" for rate in rates), "|", flush=True)


def benchmark_flight_delays() -> None:
    groups = load_delays_by_day()
    grid = np.linspace(-50, 461, 512)  # One point per minute, covering all but the longest delays.

    def run_peer() -> np.ndarray:
        return pdist([gaussian_kde(x)(grid) for x in groups.values()], "cityblock")

    ours, peer = time_interleaved({"ours": lambda: ld.compare(groups), "peer": run_peer}).values()
    assert ours.result.most_atypical(1) == ["2013-03-08"]
    print_speedup("compare", "365 days", ours.seconds, "SciPy, 512 points", peer.seconds, 10)


if __name__ == "__main__":
    run_jobs(__doc__, false_positives=measure_false_positives, flights=benchmark_flight_delays)
