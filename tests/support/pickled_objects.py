"""The objects in tests/io/saved/pickles-<version>. This script writes them.

python tests/support/pickled_objects.py
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse, stats

import l1density as ld
from l1density.sklearn import DensityEstimator
from saved_objects import FORMAT_1_FACTORIES, ROWS, SAMPLE, create_density

NORMAL_SCORES = stats.norm.ppf((np.arange(200) + 0.5) / 200)
BIMODAL_SAMPLE = np.r_[10 + NORMAL_SCORES, 16.01 + NORMAL_SCORES]
TIMESTAMPS = np.datetime64("2020-01-01") + (np.arange(200) ** 2).astype("m8[m]")


def create_normal_candidates():
    return {"near": stats.Normal(mu=10, sigma=2), "far": 2 * stats.Normal(mu=20, sigma=1) + 1}


def create_black_boxes():
    return [stats.multivariate_normal([mean, 0], np.eye(2)) for mean in (0, 5)]


def create_loaded_family():
    with tempfile.TemporaryDirectory() as directory:
        ld.save(
            Path(directory, "family.npz"), ld.Family({"a": create_density(), "b": stats.norm(5)})
        )
        return ld.load(Path(directory, "family.npz"))


def create_tournament_run():
    run = ld.Tournament([1.0, 3.0, 2.0], table=True).start()
    run.eliminate(0)
    return run


def create_selections(**options):
    family = ld.Family({"low": stats.norm(0, 3), "high": stats.norm(9, 3)})
    return family.select_many([3 * NORMAL_SCORES + 9, 3 * NORMAL_SCORES], **options)


FACTORIES = {
    "Blend": lambda: ld.estimate(SAMPLE).blend,
    "Comparison": FORMAT_1_FACTORIES["comparison"],
    "Density": create_density,
    "DensityEstimator": lambda: DensityEstimator("kde", bandwidth=0.5).fit(SAMPLE[:, None]),
    "Estimate": lambda: {
        **FORMAT_1_FACTORIES["estimate"](),
        "histogram": ld.histogram(SAMPLE, bounds=(0, None)),
        "timestamps": ld.estimate(TIMESTAMPS),
    },
    "Family": lambda: {
        **dict(
            zip(
                ["mixed", "rows", "sparse", "histograms"],
                FORMAT_1_FACTORIES["family"](),
                strict=True,
            )
        ),
        "approximate": ld.Family(ROWS, eps=0.2, distances=ld.pdist(ROWS)),
        "black_boxes": ld.Family(create_black_boxes(), draws=512, seed=3),
        "iterator": ld.Family(iter([create_density(), stats.norm(5)])),
        "loaded": create_loaded_family(),
        "normals": ld.Family(create_normal_candidates()),
    },
    "FamilySelection": lambda: {
        "mixture": ld.fit(BIMODAL_SAMPLE, ["norm", "normal_mixture_2"]),
        "atoms": ld.fit(SAMPLE, ["expon", "gamma"], atoms=[0]),
    },
    "HistogramND": lambda: ld.HistogramND([[1, 3]], [[0, 2], [0, 1, 2]]),
    "NeighborIndex": lambda: {
        "rows": ld.NeighborIndex(ROWS, metric="tv"),
        "sparse": ld.NeighborIndex(sparse.csr_array(ROWS)),
        "densities": ld.NeighborIndex([create_density(), stats.uniform(5)]),
    },
    "Selection": lambda: {
        "normals": ld.select(create_normal_candidates(), 10 + 2 * NORMAL_SCORES),
        "sparse": ld.select(sparse.csr_array(ROWS), [0, 0, 1]),
    },
    "Selections": lambda: {
        "exact": create_selections(),
        "rounded": create_selections(step=1),
        "weighted": create_selections(weights=np.ones((2, 200))),
    },
    "Sketch": FORMAT_1_FACTORIES["sketch"],
    "Tournament": lambda: ld.Tournament([1.0, 3.0, 2.0]),
    "TournamentRun": create_tournament_run,
    "WidthSearch": lambda: ld.kde(SAMPLE).search,
    "to_scipy": lambda: {
        "continuous": create_density().to_scipy(),
        "discrete": ld.Density.from_pmf([1, 4], [1, 3]).to_scipy(),
    },
}

if __name__ == "__main__":
    output_directory = Path(__file__).parents[1] / "io/saved" / f"pickles-{ld.__version__}"
    output_directory.mkdir()
    for name, create_object in FACTORIES.items():
        (output_directory / f"{name}.pickle").write_bytes(pickle.dumps(create_object()))
