"""The C++ core without Python: under the sanitizers, and from the installed package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import l1density as ld

ROOT = Path(__file__).parents[2]
SUITES = sorted({path.stem for path in (ROOT / "tests/cpp").glob("*.cpp")} - {"main"})
CMAKE = [sys.executable, "-m", "cmake"]


def build_project(source, build_directory, *definitions):
    options = (f"-D{definition}" for definition in definitions)
    subprocess.run(
        [*CMAKE, "-S", ROOT / source, "-B", build_directory, "-GNinja", *options], check=True
    )
    subprocess.run(
        [*CMAKE, "--build", build_directory, "--parallel", str(os.cpu_count())], check=True
    )
    return build_directory


def build_with_sanitizers(build_directory, sanitizers):
    """Build the C++ tests without optimization, so that no checked access is removed."""
    flags = f"-O0 -g1 -fsanitize={sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    flags += " --param=asan-instrumentation-with-call-threshold=0"  # The same checks, built faster.
    return build_project(
        "tests/cpp", build_directory, f"CMAKE_CXX_FLAGS={flags}", "L1DENSITY_CUDA=OFF"
    )


def run_suite(build_directory, suite):
    assert (
        subprocess.check_output([build_directory / "core_tests", suite], text=True).split()
        == ld.instruction_sets()
    )


@pytest.fixture(scope="module")
def sanitized_build(tmp_path_factory):
    return build_with_sanitizers(
        tmp_path_factory.mktemp("asan"), "address,undefined,float-cast-overflow"
    )


@pytest.mark.sanitizers
@pytest.mark.parametrize("suite", SUITES)
def test_suite_under_address_and_undefined_behavior_sanitizers(sanitized_build, suite):
    run_suite(sanitized_build, suite)


@pytest.mark.sanitizers
def test_under_the_thread_sanitizer(tmp_path):
    (tmp_path / "empty.cpp").write_text("int main() {}")
    # Whether it starts depends on address space layout randomization.
    probe = "${CXX:-c++} -fsanitize=thread empty.cpp -o empty" + " && ./empty" * 20
    if subprocess.run(probe, shell=True, cwd=tmp_path).returncode:
        pytest.skip("ThreadSanitizer does not start here")
    run_suite(build_with_sanitizers(tmp_path / "tsan", "thread"), "threads")


@pytest.mark.sanitizers
def test_kernels_export_only_their_table(sanitized_build):
    """The linker could pick any other exported function for a processor that cannot run it."""
    objects = list(sanitized_build.rglob("kernels.cpp.o"))
    assert objects
    for path in objects:
        symbols = subprocess.check_output(["nm", "-gC", "--defined-only", path], text=True)
        exported_symbols = [
            line
            for line in symbols.splitlines()
            if "__gxx_personality" not in line and "__odr_asan" not in line
        ]
        assert len(exported_symbols) == 1, exported_symbols
        assert exported_symbols[0].endswith("_kernels")


@pytest.fixture(scope="module")
def package_directory():
    command = [sys.executable, "-m", "l1density", "--cmake-dir"]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.parametrize("minor_offset", [-1, 0, 1])
def test_package_accepts_only_its_minor_version(tmp_path, package_directory, minor_offset):
    major, minor = map(int, ld.__version__.split(".")[:2])
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\n"
        "project(consumer LANGUAGES CXX)\n"
        f"find_package(l1density {major}.{minor + minor_offset} REQUIRED NO_DEFAULT_PATH\n"
        f'             PATHS "{package_directory}")\n'
    )
    command = [*CMAKE, "-S", tmp_path, "-B", tmp_path / "build", "-GNinja"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0) == (minor_offset == 0), result.stderr
    assert (f"version: {ld.__version__}" in result.stderr) == (minor_offset != 0)


def test_the_example_finds_the_package_and_chooses_the_best_bandwidth(tmp_path, package_directory):
    build_project(
        "examples/cpp",
        tmp_path,
        f"l1density_DIR={package_directory}",
        "CMAKE_REQUIRE_FIND_PACKAGE_l1density=ON",
    )
    lines = subprocess.check_output([tmp_path / "choose_bandwidth"], text=True).splitlines()
    errors, sketched = ([float(line.split()[k].rstrip(",")) for line in lines] for k in (3, 5))
    assert [line.endswith("(chosen)") for line in lines] == [e == min(errors) for e in errors]
    assert sketched == pytest.approx(errors, rel=0.1, abs=0.001)


DOC_PROGRAMS = {
    f"{page.stem}-{index}": source
    for page in sorted(ROOT.glob("docs/*.md"))
    for index, source in enumerate(re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("source", DOC_PROGRAMS.values(), ids=DOC_PROGRAMS)
def test_doc_program_prints_the_documented_output(source, tmp_path):
    package = Path(ld._core.__file__).parent
    (tmp_path / "main.cpp").write_text(source)
    inputs = ["main.cpp", f"-I{package}/include", package / "lib/libl1density_core.a", "-pthread"]
    subprocess.run([os.environ.get("CXX", "c++"), "-std=c++20", *inputs], cwd=tmp_path, check=True)
    expected_lines = re.findall(r"// Prints: (.*)", source)
    assert expected_lines
    assert subprocess.check_output([tmp_path / "a.out"], text=True).splitlines() == expected_lines
