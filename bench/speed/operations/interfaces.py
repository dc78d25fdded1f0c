"""Operations of the scikit-learn estimator, serialization and the command line."""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.neighbors import KernelDensity

import l1density as ld
from l1density.sklearn import DensityEstimator

from .inputs import create_histograms
from .registry import Case, register_operation

TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
READ_SCRIPT = (
    "import sys, numpy as np, pandas as pd; from scipy import stats; "
    "table = pd.read_csv(sys.argv[1]); "
)
PEER_SCRIPTS = {
    "estimate": "import KDEpy; KDEpy.FFTKDE(bw='ISJ').fit(table.x.to_numpy()).evaluate()",
    "fit": "[family.fit(table.x) for family in (stats.logistic, stats.gamma)]",
    "compare": "from scipy.spatial.distance import pdist; grid = np.linspace(-10, 10, 256); "
    "pdist([stats.gaussian_kde(x)(grid) for _, x in table.groupby('group').x], 'cityblock')",
}
COMMAND_OPTIONS = {
    "estimate": [],
    "fit": ["--families", "logistic,gamma"],
    "compare": ["--by", "group"],
}
# Runs `python -m l1density`, then prints the peak resident set size in kB.
COMMAND_SCRIPT = """
import runpy
try:
    runpy.run_module("l1density", run_name="__main__")
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@register_operation(
    "DensityEstimator", "fit and score, n = {:,}", "scikit-learn's KernelDensity", 30, 3000, 30_000
)
def create_sklearn_case(rng, size):
    X = rng.logistic(size=(size, 1))
    models = DensityEstimator(), KernelDensity(bandwidth="silverman", rtol=1e-4)
    return Case(*(lambda model=model: model.fit(X).score(X) for model in models))


@register_operation("save and load", "{:,} densities of 300 pieces", "pickle", 1, 1000, 10_000)
def create_serialization_case(rng, size):
    densities, path = create_histograms(rng, size, 300), Path(TEMPORARY_DIRECTORY.name, "saved")
    return Case(
        lambda: (ld.save(path, densities), ld.load(path)),
        lambda: (path.write_bytes(pickle.dumps(densities)), pickle.loads(path.read_bytes())),
    )


def run_python(*arguments):
    return subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", *map(str, arguments)], text=True
    )


def create_command_case(name, rng, size):
    path = Path(TEMPORARY_DIRECTORY.name, f"{size}.csv")
    if not path.exists():
        columns = {"id": np.arange(size), "group": rng.choice(list("abcd"), size)}
        pd.DataFrame(columns | {"x": rng.logistic(size=size)}).to_csv(path, index=False)

    def run_command():
        output = run_python(COMMAND_SCRIPT, name, path, "--column", "x", *COMMAND_OPTIONS[name])
        return SimpleNamespace(peak_megabytes=int(output.split()[-1]) / 1e3)

    return Case(run_command, partial(run_python, READ_SCRIPT + PEER_SCRIPTS[name], path))


for name, peer_name in ("estimate", "KDEpy"), ("fit", "SciPy"), ("compare", "gaussian_kde"):
    sizes = 200, 300_000, 3_000_000
    register_operation(f"l1density {name}", "{:,} rows", f"pandas and {peer_name}", *sizes)(
        partial(create_command_case, name)
    )
