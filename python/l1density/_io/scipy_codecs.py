"""Codecs for SciPy's sparse arrays and distributions. A file selects only from fixed tables."""

import sys
from typing import Any

import numpy as np

from .._distributions.density import Density
from .._distributions.random_variables import RANDOM_VARIABLE_MODULE
from .._distributions.scipy_generators import LEVY_STABLE_SETTINGS, get_settings, is_builtin_frozen
from .._utils.optional_imports import import_optional
from .codecs import Codec, match_imported_type

SPARSE_CLASSES = frozenset(
    f"{layout}_{interface}"
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for interface in ("array", "matrix")
)
RANDOM_VARIABLE_CLASSES = "Binomial", "Logistic", "Normal", "Uniform"
GENERATOR_MODULE = "scipy.stats._distn_infrastructure"


def _import_stats() -> Any:
    return import_optional("scipy.stats", "scipy")


def _import_sparse() -> Any:
    return import_optional("scipy.sparse", "scipy")


def _is_sparse_class(item: Any) -> bool:
    name = type(item).__name__
    return name in SPARSE_CLASSES and match_imported_type("scipy.sparse", name)(item)


def _convert_sparse_format(parts: list[Any]) -> Any:
    name, rows = parts
    if name not in SPARSE_CLASSES:
        raise ValueError(f"{name!r} is not a sparse array class")
    return getattr(_import_sparse(), name)(rows)


def _check_generator(generator: Any, description: str) -> Any:
    stats = _import_stats()
    if not isinstance(generator, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"this SciPy has no distribution {description}")
    return generator


def _get_builtin_generator(name: str) -> Any:
    return _check_generator(vars(_import_stats()).get(name), repr(name))


def _is_builtin_generator(item: Any) -> bool:
    name, stats = getattr(item, "name", None), sys.modules.get("scipy.stats")
    is_builtin = stats is not None and isinstance(name, str) and vars(stats).get(name) is item
    return is_builtin and not get_settings(item)


def _create_builtin_frozen(parts: list[Any]) -> Any:
    name, args, kwds = parts
    return _get_builtin_generator(name)(*args, **kwds)


def _create_levy_stable(parts: list[Any]) -> Any:
    args, kwds, settings = parts
    frozen = _import_stats().levy_stable(*args, **kwds)
    for name in LEVY_STABLE_SETTINGS:
        setattr(frozen.dist, name, settings[name])
    return frozen


def _is_density_generator(item: Any) -> bool:
    return any(
        match_imported_type("l1density._distributions.to_scipy", name)(item)
        for name in ("Piecewise", "PointMasses")
    )


_is_histogram_generator = match_imported_type("scipy.stats", "rv_histogram")
_is_sample_generator = match_imported_type(GENERATOR_MODULE, "rv_sample")


def _is_frozen_from_data(item: Any) -> bool:
    predicates = _is_density_generator, _is_histogram_generator, _is_sample_generator
    is_frozen = any(
        match_imported_type(GENERATOR_MODULE, name)(item)
        for name in ("rv_continuous_frozen", "rv_discrete_frozen")
    )
    return is_frozen and any(matches(item.dist) for matches in predicates)


def _freeze_loaded_generator(parts: list[Any]) -> Any:
    generator, args, kwds = parts
    return _check_generator(generator, f"of type {type(generator).__name__}")(*args, **kwds)


def _get_random_variable_class(item: Any) -> str | None:
    if match_imported_type("scipy.stats._new_distributions", "StandardNormal")(item):
        return "Normal"
    name = type(item).__name__
    is_known = name in RANDOM_VARIABLE_CLASSES and match_imported_type("scipy.stats", name)(item)
    return name if is_known else None


def _create_random_variable(name: str, parameters: dict[str, Any]) -> Any:
    if name not in RANDOM_VARIABLE_CLASSES:
        raise ValueError(f"{name!r} is not a class of random variables")
    return getattr(_import_stats(), name)(**parameters)


def _create_variable_codec(matches: Any, get_arguments: Any, create: Any) -> Codec:
    """Create a codec that rebuilds a variable by ``create(*get_arguments(variable))`` and `tol`."""

    def get_parts(variable: Any) -> list[Any]:
        return [None if type(variable.tol) is object else variable.tol, *get_arguments(variable)]

    def restore(parts: list[Any]) -> Any:
        tol, *arguments = parts
        variable = create(*arguments)
        if tol is not None:
            variable.tol = tol
        return variable

    return Codec(2, matches, get_parts, restore)


def _create_transform_codec(class_name: str, parameter_names: list[str], create: Any) -> Codec:
    return _create_variable_codec(
        match_imported_type(RANDOM_VARIABLE_MODULE, class_name),
        lambda variable: [variable._dist, *(variable._parameters[k] for k in parameter_names)],
        create,
    )


def _create_monotonic_codec(ufunc: np.ufunc) -> Codec:
    is_monotonic = match_imported_type(RANDOM_VARIABLE_MODULE, "MonotonicTransformedDistribution")
    return _create_variable_codec(
        lambda item: is_monotonic(item) and item._g is ufunc,
        lambda variable: [variable._dist],
        lambda variable: getattr(_import_stats(), ufunc.__name__)(variable),
    )


SCIPY_CODECS = {
    "sparse": Codec(
        1,
        match_imported_type("scipy.sparse", "csr_array"),
        lambda rows: [(rows.data, rows.indices, rows.indptr), rows.shape],
        lambda parts: _import_sparse().csr_array(*parts),
    ),
    "sparse_format": Codec(
        2,
        _is_sparse_class,
        lambda rows: [type(rows).__name__, _import_sparse().csr_array(rows)],
        _convert_sparse_format,
    ),
    "scipy": Codec(
        1,
        lambda item: is_builtin_frozen(item) and not get_settings(item.dist),
        lambda frozen: [frozen.dist.name, frozen.args, frozen.kwds],
        _create_builtin_frozen,
    ),
    "scipy_levy_stable": Codec(
        2,
        is_builtin_frozen,
        lambda frozen: [frozen.args, frozen.kwds, get_settings(frozen.dist)],
        _create_levy_stable,
    ),
    "scipy_generator": Codec(
        2, _is_builtin_generator, lambda item: [item.name], lambda p: _get_builtin_generator(*p)
    ),
    "scipy_histogram": Codec(
        2,
        _is_histogram_generator,
        lambda item: [item._hpdf[1:-1], item._hbins, item.name],
        lambda p: _import_stats().rv_histogram((p[0], p[1]), density=True, name=p[2]),
    ),
    "scipy_sample": Codec(
        2,
        _is_sample_generator,
        lambda item: [item.xk, item.pk, item.name],
        lambda p: _import_stats().rv_discrete(values=(p[0], p[1]), name=p[2]),
    ),
    "scipy_density": Codec(
        2,
        _is_density_generator,
        lambda item: [item.l1density],
        lambda parts: Density.to_scipy(*parts).dist,
    ),
    "scipy_frozen": Codec(
        2,
        _is_frozen_from_data,
        lambda frozen: [frozen.dist, frozen.args, frozen.kwds],
        _freeze_loaded_generator,
    ),
    "scipy_variable": _create_variable_codec(
        lambda item: _get_random_variable_class(item) is not None,
        lambda item: [_get_random_variable_class(item), item._original_parameters],
        _create_random_variable,
    ),
    "scipy_mixture": Codec(
        2,
        match_imported_type("scipy.stats", "Mixture"),
        lambda mixture: [mixture.components, mixture.weights],
        lambda parts: _import_stats().Mixture(parts[0], weights=parts[1]),
    ),
    "scipy_affine": _create_transform_codec(
        "ShiftedScaledDistribution",
        ["loc", "scale"],
        lambda variable, loc, scale: variable * scale + loc,
    ),
    "scipy_truncated": _create_transform_codec(
        "TruncatedDistribution",
        ["lb", "ub"],
        lambda *arguments: _import_stats().truncate(*arguments),
    ),
    "scipy_folded": _create_transform_codec("FoldedDistribution", [], abs),
    "scipy_order_statistic": _create_transform_codec(
        "OrderStatisticDistribution",
        ["r", "n"],
        lambda variable, r, n: _import_stats().order_statistic(variable, r=r, n=n),
    ),
    "scipy_exp": _create_monotonic_codec(np.exp),
    "scipy_log": _create_monotonic_codec(np.log),
    "scipy_multivariate_normal": Codec(
        2,
        match_imported_type("scipy.stats._multivariate", "multivariate_normal_frozen"),
        lambda item: [item.mean, item.cov, bool(item.allow_singular)],
        lambda parts: _import_stats().multivariate_normal(*parts),
    ),
}
