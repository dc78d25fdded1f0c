"""Seeded extreme and malformed arrays at every entry point give a clear error or a valid result."""

import warnings

import numpy as np
import pytest
from scipy import interpolate, sparse

import l1density as ld
from builders import assert_valid_density
from l1density.sklearn import DensityEstimator

EXTREMES = [
    0,
    -0.0,
    -1,
    5e-324,
    1e-300,
    1e-200,
    1e200,
    1e300,
    -1e300,
    1.7e308,
    2.0**53,
    np.inf,
    -np.inf,
    np.nan,
]


def make_unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


CONVERSIONS = [
    lambda x: x.astype(np.float32),
    lambda x: x.astype(np.float16),
    lambda x: x.astype(np.longdouble),
    lambda x: x.astype(">f8"),
    lambda x: (100 * x).astype(np.int8),
    lambda x: (100 * x).astype(np.uint64),
    lambda x: x > 0.5,
    lambda x: x.astype(complex),
    lambda x: x.astype(object),
    lambda x: x.astype(str),
    lambda x: x.tolist(),
    lambda x: np.ma.masked_greater(x, 0.9),
    lambda x: np.asfortranarray(x),
    lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    lambda x: np.broadcast_to(x[..., :1], x.shape),
    lambda x: x[::-1],
    lambda x: x[:0],
    lambda x: x[:1],
    lambda x: x[None],
    lambda x: x.flat[0],
    lambda x: None,
    make_unaligned,
]


class InputFuzzer:
    """Generates arguments that are mostly valid, so that calls often pass their first checks."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def corrupt_array(self, x):
        rng = self.rng
        with np.errstate(all="ignore"):
            if rng.random() < 0.3:
                x = x * abs(rng.choice(EXTREMES))
            if rng.random() < 0.3:
                x.flat[rng.choice([0, -1, rng.integers(x.size)])] = rng.choice(EXTREMES)
            return CONVERSIONS[rng.integers(len(CONVERSIONS))](x) if rng.random() < 0.4 else x

    def draw_masses(self, *shape):
        return self.corrupt_array(self.rng.random(shape))

    def draw_positions(self, size):
        return self.corrupt_array(np.sort(self.rng.random(size)))

    def draw_sample(self, size=24):
        return self.corrupt_array(self.rng.random(size).round(self.rng.choice([0, 1, 17])))

    def draw_parameter(self, valid_value):
        return float(self.rng.choice(EXTREMES)) if self.rng.random() < 0.25 else valid_value

    def draw_options(self):
        choices = [
            {},
            {"weights": self.draw_masses(24)},
            {"counts": self.corrupt_array(self.rng.integers(4, size=24) * 1.0)},
            {"step": self.draw_parameter(0.1)},
        ]
        return choices[self.rng.integers(4)] | {"nan_policy": "omit"}

    def draw_density(self):
        build = [ld.Density.from_pmf, ld.Density.from_points][self.rng.integers(2)]
        return build(self.draw_positions(5), self.draw_masses(5))

    def draw_densities(self):
        return [
            self.draw_density(),
            *(ld.Density.from_points([0, k], [1, 2]) for k in range(1, 10)),
        ]


def run_tournament(weights):
    run = ld.Tournament(weights).start()
    while edge := run.heaviest():
        run.eliminate(edge[0])
    return np.array([len(run.survivors)])


CALLS = {
    "from_histogram": lambda fuzz: ld.Density.from_histogram(
        fuzz.draw_masses(5), fuzz.draw_positions(6)
    ),
    "from_points, from_pmf": InputFuzzer.draw_density,
    "from_ppoly": lambda fuzz: ld.Density.from_ppoly(
        interpolate.PPoly(fuzz.draw_masses(4, 3), np.arange(4.0))
    ),
    "mixture": lambda fuzz: ld.Density.mixture(
        [fuzz.draw_density(), fuzz.draw_density()], fuzz.draw_masses(2)
    ),
    "cdf": lambda fuzz: fuzz.draw_density().cdf(fuzz.draw_masses(9)),
    "ppf": lambda fuzz: (f := fuzz.draw_density()).cdf(f.ppf(fuzz.draw_masses(9))),
    "HistogramND": lambda fuzz: ld.pdist(
        [
            ld.HistogramND(fuzz.draw_masses(2, 2), [fuzz.draw_positions(3), range(3)]),
            ld.HistogramND([[1]], [[0, 1]] * 2),
        ]
    ),
    "distance": lambda fuzz: ld.distance(fuzz.draw_masses(9), fuzz.draw_masses(9)),
    "pdist of rows": lambda fuzz: ld.pdist(fuzz.draw_masses(9, 5), eps=fuzz.draw_parameter(None)),
    "pdist of sparse rows": lambda fuzz: ld.pdist(sparse.csr_array(fuzz.draw_masses(9, 5))),
    "pdist of densities": lambda fuzz: ld.pdist(fuzz.draw_densities()),
    "cdist": lambda fuzz: ld.cdist(fuzz.draw_masses(2, 5), fuzz.draw_masses(9, 5)),
    "nearest": lambda fuzz: ld.nearest(fuzz.draw_masses(9, 5), 2)[1],
    "sketch of rows": lambda fuzz: ld.sketch(fuzz.draw_masses(9, 5), size=20).pdist(),
    "sketch on a grid": lambda fuzz: ld.sketch(
        fuzz.draw_densities(), size=20, grid=fuzz.draw_positions(5)
    ).pdist(),
    "select": lambda fuzz: (
        ld.select(fuzz.draw_densities(), fuzz.draw_sample(), **fuzz.draw_options()).best
    ),
    "select among rows": lambda fuzz: (
        ld.select(fuzz.draw_masses(4, 2), fuzz.draw_sample()).lower_bounds
    ),
    "Family": lambda fuzz: (
        ld.Family(fuzz.draw_densities()[:3], distances=fuzz.draw_masses(3))
        .select(fuzz.draw_sample())
        .best
    ),
    "select_many": lambda fuzz: (
        ld.Family(fuzz.draw_densities()).select_many(fuzz.draw_masses(3, 9)).fits
    ),
    "Tournament": lambda fuzz: run_tournament(fuzz.draw_masses(10)),
    "fit": lambda fuzz: ld.fit(
        fuzz.draw_sample(), ["norm", "expon"], **fuzz.draw_options()
    ).best.cdf(0.5),
    "estimate": lambda fuzz: ld.estimate(
        fuzz.draw_sample(), bounds=(fuzz.draw_parameter(None), None), **fuzz.draw_options()
    ),
    "kde": lambda fuzz: ld.kde(
        fuzz.draw_sample(), fuzz.draw_parameter("auto"), **fuzz.draw_options()
    ),
    "histogram": lambda fuzz: ld.histogram(
        fuzz.draw_sample(), width=fuzz.draw_parameter(None), **fuzz.draw_options()
    ),
    "histogram on edges": lambda fuzz: ld.histogram(
        fuzz.draw_sample(), fuzz.corrupt_array(np.linspace(-1, 2, 5))
    ),
    "compare": lambda fuzz: (
        ld.compare(
            [fuzz.draw_sample(), fuzz.draw_sample(5)], step=fuzz.draw_parameter("auto")
        ).noise_floor
    ),
    "compare by": lambda fuzz: (
        ld.compare(fuzz.draw_sample(), by=fuzz.draw_sample(), **fuzz.draw_options()).distances
    ),
    "DensityEstimator": lambda fuzz: DensityEstimator().fit(fuzz.draw_masses(24, 1)).estimate_,
}


@pytest.mark.parametrize("name", CALLS)
def test_call_raises_or_returns_a_valid_result(name):
    rejected_count = 0
    for seed in range(100):
        try:
            with warnings.catch_warnings():
                # Raised while inputs are built.
                warnings.filterwarnings("ignore", module="scipy|sklearn")
                result = CALLS[name](InputFuzzer(seed))
        except (ValueError, TypeError) as error:
            rejected_count += 1
            assert "incompatible" not in str(error), seed  # noqa: PT017 (pybind11's generic error)
            continue
        if isinstance(result, ld.Density):
            assert_valid_density(result)
        else:
            assert np.all((result >= 0) & (result <= 2)), seed
    assert 0 < rejected_count < 100


def test_subnormal_numbers():
    values, masses = ld.estimate([0] * 9 + [5e-324] + [1] * 14).atoms
    assert (values.tolist(), masses.tolist()) == ([0, 1], pytest.approx([10 / 24, 14 / 24]))
    ramp = ld.Density.from_ppoly(interpolate.PPoly([[5e-324], [5e-324]], [0, 1]))
    assert ramp.pdf([0, 1]) == pytest.approx([2 / 3, 4 / 3])
