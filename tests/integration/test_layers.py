"""A directory of cpp/src includes only itself and lower layers.

The Python layers are an import-linter contract in pyproject.toml.
"""

import re
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).parents[2] / "cpp/src"

# From the lowest up. Directories of one layer do not include each other.
LAYERS = [
    {"kernels"},
    {"support"},
    {"distributions", "samples"},
    {"metrics"},
    {"cuda"},
    {"distances"},
    {"sketch", "selection", "comparison"},
    {"pairwise", "estimation"},
    {"neighbors"},
]
LEVELS = {directory: level for level, layer in enumerate(LAYERS) for directory in layer}

PUBLIC_HEADERS = {
    "support": "execution instruction_set memory pieces detail/memory_threshold",
    "distributions": "confine density histogram_nd rows sparse detail/histogram_values",
    "samples": "preprocess reduction sample tally",
    "metrics": "metric",
    "cuda": "device device_array",
    "neighbors": "neighbor_index",
    "distances": "distance detail/test_integrals",
    "sketch": "sketch",
    "selection": (
        "candidates certificate contest family resolved_sample select selection tournament"
    ),
    "comparison": "comparison detail/rebinning",
    "pairwise": "approximate",
    "estimation": "estimate histogram kde",
}
HEADER_DIRECTORIES = {
    f"l1density/{name}.hpp": directory
    for directory, names in PUBLIC_HEADERS.items()
    for name in names.split()
}


def find_forbidden_includes(directory, source):
    for header in re.findall(r'^#include "(.*)"', source, re.MULTILINE):
        target = HEADER_DIRECTORIES.get(header, header.split("/")[0])
        if target != directory and LEVELS[target] >= LEVELS[directory]:
            yield header


def test_includes_point_to_lower_layers():
    paths = [path.relative_to(SOURCE_DIRECTORY) for path in SOURCE_DIRECTORY.rglob("*.[ch]pp")]
    assert {path.parts[0] for path in paths} == set(LEVELS)
    violations = [
        f"{path} includes {header}"
        for path in paths
        for header in find_forbidden_includes(path.parts[0], (SOURCE_DIRECTORY / path).read_text())
    ]
    assert violations == []


def test_includes_of_higher_or_equal_layers_are_detected():
    headers = ["support/sort.hpp", "l1density/density.hpp", "distances/sweep.hpp"]
    source = "".join(f'#include "{header}"\n' for header in headers)
    assert list(find_forbidden_includes("samples", source)) == headers[1:]
