"""Write docs/api.md from the docstrings of the public names. `make docs` runs this."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import l1density as ld

REFERENCE_PATH = Path(__file__).with_name("api.md")
TOPICS = {
    "Estimation": "estimate kde histogram Estimate Blend WidthSearch",
    "Distributions": "Density HistogramND",
    "Selection": "select Selection Family Selections fit FamilySelection Tournament TournamentRun",
    "Distances": "distance pdist cdist nearest NeighborIndex sketch Sketch cauchy_pair_density",
    "Comparing samples": "compare Comparison",
    "Files": "save load",
    "scikit-learn": "sklearn.DensityEstimator",
    "Devices and instruction sets": "devices instruction_set instruction_sets set_instruction_set",
}
SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
LIST_SECTIONS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "See Also"}


def resolve_name(name: str) -> Any:
    return getattr(ld.sklearn if name.startswith("sklearn.") else ld, name.rpartition(".")[2])


def split_sections(docstring: str) -> tuple[str, dict[str, str]]:
    """Return the text before the first heading of a NumPy docstring, and the sections by title."""
    summary, *parts = SECTION_HEADING.split(docstring)
    return summary.strip(), dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def split_entries(section: str) -> Iterator[tuple[str, str, str]]:
    """Yield the names, the type and the description of each entry of a list section."""
    for entry in re.split(r"\n(?=\S)", section):
        heading, _, description = entry.partition("\n")
        names, _, type_name = heading.partition(" : ")
        yield names.strip(), type_name.strip(), " ".join(description.split())


def list_members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the public methods and properties that `cls` itself defines."""
    for name, member in vars(cls).items():
        value = getattr(cls, name, None)
        is_own_function = inspect.isfunction(value) and value.__module__.startswith("l1density")
        if not name.startswith("_") and (is_own_function or isinstance(member, property)):
            yield name, value


def list_parameters(value: Any) -> list[inspect.Parameter] | None:
    """Return the parameters without `self` and annotations, or None if users do not call it."""
    is_result_class = isinstance(value, type) and "Parameters" not in (value.__doc__ or "")
    if is_result_class or isinstance(value, property) or inspect.isbuiltin(value):
        return None
    parameters = inspect.signature(value).parameters.values()
    return [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]


def format_section(title: str, text: str) -> str:
    if title not in LIST_SECTIONS:
        body = re.sub(r"(?m)^>>> .*(\n.+)*", "```python\n\\g<0>\n```", text)
        return f"**{title}**\n\n{body}"
    items = []
    for names, type_name, description in split_entries(text):
        if title == "See Also":
            type_name, description = "", f"{type_name} {description}".strip()
        label = f"`{names}`" + f" ({type_name})" * bool(type_name)
        items.append(f"- {label}" + f": {description}" * bool(description))
    return "\n".join([f"**{title}**\n", *items])


def format_heading(name: str, value: Any) -> str:
    """Mark classes, since the anchors of `estimate` and `Estimate` would be the same."""
    return f"class {name}" if isinstance(value, type) else name


def format_link(name: str) -> str:
    anchor = format_heading(name, resolve_name(name)).lower().replace(".", "").replace(" ", "-")
    return f"[`{name}`](#{anchor})"


def format_object(name: str, value: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} {format_heading(name, value)}"
    if (parameters := list_parameters(value)) is not None:
        call = f"{name.rpartition('.')[2]}{inspect.Signature(parameters)}"
        yield f"```python\n{textwrap.fill(call, 96, subsequent_indent='    ')}\n```"
    summary, sections = split_sections(inspect.getdoc(value) or "")
    for text in summary, *(format_section(*section) for section in sections.items()):
        yield re.sub(r"(?<!`)``(?!`)", "`", text)
    for member_name, member in list_members(value) if isinstance(value, type) else ():
        yield from format_object(f"{name}.{member_name}", member, level + 1)


def format_reference() -> str:
    blocks = [
        "# API reference",
        "Generated from the docstrings by `make docs`. Each name is an attribute of `l1density`.",
    ]
    index = ["| Topic | Names |", "|---|---|"]
    pages = []
    for topic, names in TOPICS.items():
        index.append(f"| {topic} | {', '.join(map(format_link, names.split()))} |")
        pages.append(f"## {topic}")
        for name in names.split():
            pages += format_object(name, resolve_name(name), 3)
    return "\n\n".join(filter(None, [*blocks, "\n".join(index), *pages])) + "\n"


if __name__ == "__main__":
    REFERENCE_PATH.write_text(format_reference())
