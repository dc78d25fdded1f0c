import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import l1density as ld
from docs import generate_reference as reference
from l1density._cli import main

ROOT = Path(__file__).parents[2]
ALL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("*/README.md")])
PAGES = [page for page in ALL_PAGES if "```pycon" in page.read_text()]
REFERENCE_NAMES = " ".join(reference.TOPICS.values()).split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_page_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    source = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted > 0
    assert result.failed == 0


COMMANDS = [
    line
    for page in [ROOT / "README.md", ROOT / "docs/command-line.md"]
    for line in re.findall(r"^\$ l1density (.*)", page.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("command", COMMANDS)
def test_doc_page_commands_write_their_files(command, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 0
    for name in re.findall(r"--(?:plot|output) (\S+)", command):
        assert (tmp_path / name).stat().st_size > 1000


@pytest.mark.parametrize(
    "name", [name for name in ld.__all__ if not inspect.isfunction(getattr(ld, name))]
)
def test_class_and_extension_docstring_examples(name):
    """`--doctest-modules` skips the public classes and the functions of the extension module."""
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    namespace = {"np": np, "ld": ld} | {each: getattr(ld, each) for each in ld.__all__}
    for examples in doctest.DocTestFinder().find(getattr(ld, name), module=False, globs=namespace):
        runner.run(examples)
    assert runner.failures == 0


def test_api_reference_is_current():
    """`make docs` updates it."""
    assert reference.REFERENCE_PATH.read_text() == reference.format_reference()
    assert set(REFERENCE_NAMES) == {*ld.__all__, "sklearn.DensityEstimator"}


@pytest.mark.parametrize("name", REFERENCE_NAMES)
def test_docstrings_describe_every_parameter(name):
    value = reference.resolve_name(name)
    members = reference.list_members(value) if isinstance(value, type) else []
    for member_name, member in [(name, value), *members]:
        summary, sections = reference.split_sections(inspect.getdoc(member) or "")
        entries = reference.split_entries(sections.get("Parameters", ""))
        described = {word for names, _, _ in entries for word in re.findall(r"\w+", names)}
        parameters = reference.list_parameters(member)
        assert summary, member_name
        assert parameters is None or described == {each.name for each in parameters}, member_name


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"
