"""Check an installed copy that has only NumPy: python tests/integration/installed.py"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import l1density as ld

rng = np.random.default_rng(0)
estimates = [ld.estimate(rng.normal(mean, size=5000)) for mean in (0, 1)]
assert ld.select(estimates, rng.normal(1, size=200)).index == 1
assert abs(ld.pdist(estimates)[0] - 0.766) < 0.05
assert abs(ld.sketch(estimates).pdist()[0] - 0.766) < 0.15
assert ld.compare(rng.normal([[0], [1]], size=(2, 500))).differs[0, 1]

command = [sys.executable, "-m", "l1density", "--cmake-dir"]
package = Path(subprocess.check_output(command, text=True).strip())
assert (package / "l1densityConfig.cmake").is_file()
assert (package.parents[2] / "include/l1density/density.hpp").is_file()
for name in "py.typed", "_core.pyi":
    assert Path(ld.__file__).with_name(name).is_file()
print(f"l1density {ld.__version__} works")
