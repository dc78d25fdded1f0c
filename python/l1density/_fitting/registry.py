"""Lookup of the families that `fit` accepts, by name."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._distributions.circular import get_interval_start
from .._utils.formatting import format_value
from .._utils.optional_imports import import_optional
from .circular import CircularFamily
from .continuous import ContinuousFamily
from .discrete import DiscreteFamily
from .family import ParametricFamily
from .normal_mixture import NormalMixtureFamily

DEFAULT_FAMILIES = (
    "norm",
    "expon",
    "uniform",
    "logistic",
    "laplace",
    "lognorm",
    "gamma",
    "weibull_min",
    "t",
    "genextreme",
    "genpareto",
    "beta",
)
MIXTURE = "normal_mixture"
DEFAULT_COMPONENT_COUNTS = 2, 3, 4
MAX_COMPONENTS = 12


def read_families(requested: Any) -> dict[str, ParametricFamily]:
    """Validate the `families` argument of `fit`, and return the families by name."""
    stats = import_optional("scipy.stats", "scipy")
    generator_types = stats.rv_continuous, stats.rv_discrete
    if isinstance(requested, (str, *generator_types)):
        requested = [requested]
    if requested is not None and (
        isinstance(requested, Mapping) or not isinstance(requested, Iterable)
    ):
        raise TypeError(
            f"families must be names or SciPy families, but is {format_value(requested)}"
        )
    mixtures: list[NormalMixtureFamily] = []
    for components in range(1, MAX_COMPONENTS + 1):
        mixtures.append(NormalMixtureFamily(components, mixtures[-1] if mixtures else None))

    families: dict[str, ParametricFamily] = {}
    generators: dict[str, Any] = {}
    for item in DEFAULT_FAMILIES if requested is None else requested:
        if isinstance(item, str) and (counts := _parse_component_counts(item)):
            families |= {f"{MIXTURE}_{count}": mixtures[count - 1] for count in counts}
            continue
        family = getattr(stats, item, None) if isinstance(item, str) else item
        if isinstance(family, generator_types):
            name = item if isinstance(item, str) else family.name
            if generators.setdefault(name, family) is not family:
                raise ValueError(f"two different families are named {name!r}")
            families[name] = _create_parametric(family, isinstance(family, generator_types[1]))
        elif isinstance(item, str):
            valid_names = [
                MIXTURE,
                *(
                    name
                    for name, attribute in vars(stats).items()
                    if isinstance(attribute, generator_types)
                ),
            ]
            suggestions = " or ".join(
                map(repr, difflib.get_close_matches(item.lower(), valid_names))
            )
            hint = f"; did you mean {suggestions}?" if suggestions else ""
            raise ValueError(f"scipy.stats has no family {item!r}{hint}")
        else:
            raise TypeError(
                f"families must be names or families such as scipy.stats.gamma, but holds "
                f"{format_value(item)}; select() chooses among distributions with fixed parameters"
            )
    if not families:
        raise ValueError("families is empty")
    return families


def _create_parametric(generator: Any, is_discrete: bool) -> ParametricFamily:
    if is_discrete:
        return DiscreteFamily(generator)
    start = get_interval_start(generator)
    return ContinuousFamily(generator) if start is None else CircularFamily(generator, start)


def _parse_component_counts(name: str) -> tuple[int, ...]:
    """Return the component counts that a mixture name requests, or () for any other name."""
    match = re.fullmatch(rf"{MIXTURE}(?:_([0-9]+))?", name)
    if match is None or match[1] is None:
        return DEFAULT_COMPONENT_COUNTS if match else ()
    if not 1 <= int(match[1]) <= MAX_COMPONENTS:
        raise ValueError(f"a mixture has 1 to {MAX_COMPONENTS} components, but got {name!r}")
    return (int(match[1]),)
