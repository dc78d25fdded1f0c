"""A Cauchy sketch of histograms in NumPy, as a baseline for `l1density.sketch`."""

import numpy as np


def build_numpy_sketch(rng, histograms, size):
    """Integrate each histogram against `size` Cauchy processes, simulated on the merged breaks."""
    breaks = np.unique(np.concatenate([f.breaks for f in histograms]))
    increments = rng.standard_cauchy((breaks.size - 1, size)) * np.diff(breaks)[:, None]
    paths = np.zeros((breaks.size, size))
    np.cumsum(increments, axis=0, out=paths[1:])
    return np.array(
        [
            f.coefficients[:, 0] @ np.diff(paths[breaks.searchsorted(f.breaks)], axis=0)
            for f in histograms
        ]
    )
