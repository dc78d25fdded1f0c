"""Time the estimators against their peers, with default thread counts, and measure their memory."""

import subprocess
import sys
import tempfile
from functools import partial

import adaptivekde
import KDEpy
import numpy as np
from pyvinecopulib.core import Kde1d
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import l1density as ld
from bench.jobs import run_jobs
from bench.timing import print_speedup, time_fastest_run, time_interleaved

rng = np.random.default_rng(5)
SAMPLERS = {
    "normal": rng.standard_normal,
    "gamma": partial(rng.standard_gamma, 2),
    "Cauchy": rng.standard_cauchy,
    "rounded to 0.1": lambda size: rng.standard_normal(size).round(1),
    "prices in cents": lambda size: rng.lognormal(4, 1, size).round(2),
    "half zeros": lambda size: rng.standard_normal(size).clip(0),
}
MEMORY_SAMPLERS = SAMPLERS | {
    "float32": partial(rng.standard_normal, dtype=np.float32),
    "lognormal(3)": partial(rng.lognormal, 0, 3),
    "ten distant modes": lambda size: (
        rng.standard_normal(size) + 1000 * rng.integers(10, size=size)
    ),
    "resampled": lambda size: rng.choice(rng.standard_normal(size // 10), size),
}
TRUE_DISTRIBUTIONS = {"normal": stats.norm(), "gamma": stats.gamma(2)}
# Reads Linux's VmHWM, because `getrusage` in a child process includes the peak of its parent.
MEMORY_SCRIPT = """
import sys, numpy as np, l1density as ld
def read_peak_bytes():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
x = np.load(sys.argv[2])
initial_bytes = read_peak_bytes()
getattr(ld, sys.argv[1])(x)
print((read_peak_bytes() - initial_bytes) / x.nbytes)
"""


def compare_with_peers(job, distribution_name, run_ours, peers, max_error):
    """Time `run_ours` against `peers`, which maps each name to a call and a target ratio."""
    timings = time_interleaved(
        {"ours": run_ours} | {name: call for name, (call, _) in peers.items()}
    )
    ours = timings["ours"]
    assert ld.distance(ours.result, TRUE_DISTRIBUTIONS[distribution_name]) < max_error
    for name, (_, target) in peers.items():
        print_speedup(job, distribution_name, ours.seconds, name, timings[name].seconds, target)


def benchmark_small_samples():
    for name in TRUE_DISTRIBUTIONS:
        x = SAMPLERS[name](2000)
        peers = {
            "statsmodels cv_ml": (partial(KDEMultivariate, x, "c", bw="cv_ml", rng=0), 50),
            "ssvkernel": (partial(adaptivekde.ssvkernel, x), 100),
            "ssvkernel, nbs=1": (partial(adaptivekde.ssvkernel, x, nbs=1), 100),
        }
        compare_with_peers("estimate, n = 2,000", name, partial(ld.estimate, x), peers, 0.08)


def benchmark_large_samples():
    for name in TRUE_DISTRIBUTIONS:
        x = SAMPLERS[name](10**7)
        peers = {"Kde1d": (lambda x=x: Kde1d().fit(x), 10)}
        compare_with_peers("estimate, n = 1e7", name, partial(ld.estimate, x), peers, 0.002)
        peers = {"KDEpy ISJ": (lambda x=x: KDEpy.FFTKDE(bw="ISJ").fit(x).evaluate(), 2)}
        compare_with_peers("kde, n = 1e7", name, partial(ld.kde, x), peers, 0.005)


def benchmark_sample_sizes():
    sizes = 200, 2_000, 20_000, 10**5, 10**6, 10**7
    print(f"{'estimate, ms; n':<18}" + "".join(f"{size:>12,}" for size in sizes))
    for name, draw_sample in SAMPLERS.items():
        times = [time_fastest_run(partial(ld.estimate, draw_sample(n)), 0.3).seconds for n in sizes]
        print(f"{name:<18}" + "".join(f"{1e3 * seconds:>12.1f}" for seconds in times), flush=True)


def measure_peak_memory():
    estimator_names = "estimate", "kde", "histogram"
    print(f"{'extra memory / input, n = 1e7':<34}" + "".join(f"{n:>12}" for n in estimator_names))
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = f"{temporary_directory}/sample.npy"
        for name, draw_sample in MEMORY_SAMPLERS.items():
            np.save(path, draw_sample(10**7))
            ratios = [
                float(
                    subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT, estimator, path])
                )
                for estimator in estimator_names
            ]
            print(f"{name:<34}" + "".join(f"{ratio:>12.2f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    run_jobs(
        __doc__,
        memory=measure_peak_memory,
        small=benchmark_small_samples,
        large=benchmark_large_samples,
        sizes=benchmark_sample_sizes,
    )
