"""Lazy imports: the cost of the import, and introspection without the optional dependencies."""

import re
import subprocess
import sys

import pytest

import l1density as ld

# None in sys.modules makes the import of that package fail.
BLOCK_OPTIONAL_PACKAGES = """
import sys
for name in "dask distributed duckdb matplotlib pandas polars pyarrow scipy sklearn tqdm".split():
    sys.modules[name] = None
import l1density as ld
"""

INTROSPECT_PUBLIC_NAMES = """
import inspect, pydoc
assert "bandwidth: float" in pydoc.plain(pydoc.render_doc(ld))
for name in ld.__all__:
    value = getattr(ld, name)
    assert name in pydoc.plain(pydoc.render_doc(value))
    members = vars(value).values() if isinstance(value, type) else []
    for function in filter(inspect.isfunction, [value, *members]):
        inspect.signature(function)
print(inspect.signature(ld.Density.plot).return_annotation)
"""


def run_python(source):
    return subprocess.run([sys.executable, "-c", source], text=True, capture_output=True)


def test_import_loads_only_the_extension_module():
    process = run_python(
        "import sys, numpy; old = {*sys.modules, 'l1density'}; import l1density; "
        "print(*(name for name in {*sys.modules} - old if sys.modules[name].__spec__))"
    )
    assert sorted(process.stdout.split()) == ["l1density._core", "l1density._pickle_migration"]


def test_every_public_name_resolves():
    assert all(getattr(ld, name).__name__ == name for name in ld.__all__)
    assert ld.sklearn.DensityEstimator.__name__ == "DensityEstimator"
    with pytest.raises(AttributeError, match="no attribute 'estimat'"):
        _ = ld.estimat


def test_signatures_and_help_need_no_optional_dependency():
    process = run_python(BLOCK_OPTIONAL_PACKAGES + INTROSPECT_PUBLIC_NAMES)
    assert (process.stderr, process.stdout) == ("", "Axes\n")


@pytest.mark.parametrize(
    ("expression", "extra"),
    [
        ("ld.sklearn", "sklearn"),
        ("ld.fit(range(20))", "scipy"),
        ("ld.estimate(range(20)).to_scipy()", "scipy"),
        ("ld.estimate(range(20)).plot()", "plot"),
        ("ld.pdist([[1], [1]], progress=True)", "progress"),
        ("ld.pdist([[1], [1]], client=1)", "dask"),
    ],
)
def test_missing_dependency_names_its_extra(expression, extra):
    traceback = run_python(BLOCK_OPTIONAL_PACKAGES + expression).stderr
    assert re.search(rf"ModuleNotFoundError: .*\[{extra}\] extra", traceback)
