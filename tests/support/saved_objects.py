"""The objects in the format 1 files of tests/io/saved."""

import numpy as np
from scipy import sparse, stats

import l1density as ld

SAMPLE = np.r_[np.zeros(30), np.arange(70) ** 1.5 / 100]
ROWS = np.array([[1.0, 2, 5], [4, 3, 1], [1, 1, 1]])


def create_density():
    ramp = ld.Density.from_points([0, 2], [0, 1])
    return ld.Density.mixture([ramp, ld.Density.from_pmf([0], [1])], [3, 1])


FORMAT_1_FACTORIES = {
    "density": create_density,
    "estimate": lambda: {"auto": ld.estimate(SAMPLE), "kde": ld.kde(SAMPLE, tol=0.05)},
    "family": lambda: [
        ld.Family(
            {"ramp": create_density(), ("normal", 5): stats.norm(5, scale=2), 3: stats.norm(np.nan)}
        ),
        ld.Family(ROWS),
        ld.Family(sparse.csr_array(ROWS)),
        ld.Family([ld.HistogramND([[1, 3]], [[0, 2], [0, 1, end]]) for end in (2, 3)]),
    ],
    "sketch": lambda: ld.sketch(ROWS, size=64, seed=7),
    "comparison": lambda: ld.compare(
        {np.datetime64("2020-01-01"): SAMPLE, "b": SAMPLE + 1, "c": []}
    ),
}
