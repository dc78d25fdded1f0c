"""The objects in the format 2 files of tests/io/saved. This script writes the absent ones."""

import datetime
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from scipy import stats

import l1density as ld
from pickled_objects import FACTORIES, create_selections
from saved_objects import create_density

BERLIN = ZoneInfo("Europe/Berlin")
LABELS = [
    pd.NaT,
    pd.NA,
    None,
    float("nan"),
    True,
    10**5000,
    -(2**64),
    1 + 2j,
    "\ud83d" + "\ude00",
    "é😀",
    b"\xff\0",
    Decimal("1.10"),
    Fraction(1, 3),
    uuid.UUID(int=7),
    frozenset([1]),
    frozendict(a=1),
    datetime.date(2020, 1, 1),
    datetime.datetime(2020, 1, 1, 0, 0, 0, 1),
    datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
    datetime.datetime(2020, 10, 25, 2, 30, tzinfo=BERLIN, fold=1),
    datetime.time(1, 2, 3, 4, datetime.timezone(datetime.timedelta(hours=1), "CET")),
    datetime.timedelta(-1, 2, 3),
    np.datetime64("2020-01-01"),
    np.datetime64(7, "W"),
    np.datetime64(7, "10ms"),
    np.datetime64("NaT", "us"),
    np.timedelta64(3, "h"),
    np.uint64(2**64 - 1),
    np.float32(0.1),
    np.float64(0.1),
    np.True_,
    np.str_("a"),
    np.bytes_(b"a"),
    pd.Timestamp("2020-01-01 00:00:00.000000001"),
    pd.Timestamp("2020-10-25 01:30", tz="UTC").as_unit("s").tz_convert(BERLIN),
    pd.Timedelta(1, "ns"),
    pd.Period("2020Q1", "Q-MAR"),
    pd.cut([1.5], [0.5, 2])[0],
    pd.Interval(pd.Timestamp("2020"), pd.Timestamp("2021"), "left"),
    (pd.NaT, ("a", Decimal(2))),
]


def create_scipy_distributions():
    stable = stats.levy_stable(1.5, 0.5)
    stable.parameterization, stable.dist.quad_eps = "S0", 1e-10
    normal = stats.Normal(mu=3, sigma=2)
    histogram = stats.rv_histogram(([1, 3], [0, 1, 4]), density=False)
    sample = stats.rv_discrete(values=([0.5, 4], [0.25, 0.75]))
    return {
        "levy_stable": stable,
        "generator": stats.norm,
        "array_shapes": stats.poisson_binom([0.1, 0.8]),
        "histogram": histogram,
        "frozen_histogram": histogram(1, scale=2),
        "sample": sample,
        "frozen_sample": sample(loc=2),
        "continuous_density": create_density().to_scipy(),
        "discrete_density": ld.Density.from_pmf([1, 4], [1, 3]).to_scipy(),
        "standard_normal": stats.Normal(),
        "normal": stats.Normal(mu=3, sigma=2, tol=1e-9),
        "uniform": stats.Uniform(a=1, b=5),
        "binomial": stats.Binomial(n=9, p=0.3),
        "mixture": stats.Mixture([normal, stats.Logistic() + 1], weights=[0.25, 0.75]),
        "affine": 7 - 2 * normal,
        "truncated": stats.truncate(normal, lb=1),
        "folded": abs(normal),
        "order_statistic": stats.order_statistic(normal, r=2, n=5),
        "exp": stats.exp(normal),
        "log": stats.log(stats.Uniform(a=1, b=50)),
    }


def create_results():
    return {
        "selection": FACTORIES["Selection"]()["normals"],
        "fit": FACTORIES["FamilySelection"]()["mixture"],
        "selections": create_selections(step=1),
        "tournament": FACTORIES["Tournament"](),
        "run": FACTORIES["TournamentRun"](),
    }


if __name__ == "__main__":
    samples = {"labels": LABELS, "scipy": create_scipy_distributions(), "results": create_results()}
    for name, sample in samples.items():
        if not (path := Path(__file__).parents[1] / "io/saved" / f"{name}-2.npz").exists():
            ld.save(path, sample)
