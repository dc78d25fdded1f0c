"""The instance state of SciPy's `rv_continuous` and `rv_discrete` generators."""

import sys
from typing import Any

LEVY_STABLE_SETTINGS = (
    "parameterization",
    "pdf_default_method",
    "cdf_default_method",
    "quad_eps",
    "piecewise_x_tol_near_zeta",
    "piecewise_alpha_tol_near_one",
    "pdf_fft_min_points_threshold",
    "pdf_fft_grid_spacing",
    "pdf_fft_n_points_two_power",
    "pdf_fft_interpolation_level",
    "pdf_fft_interpolation_degree",
)


def get_settings(generator: Any) -> dict[str, Any]:
    """Return the documented configuration attributes, which only `levy_stable` has."""
    if type(generator).__name__ != "levy_stable_gen":
        return {}
    return {name: getattr(generator, name) for name in LEVY_STABLE_SETTINGS}


def is_builtin_frozen(dist: Any) -> bool:
    """Return whether its name in `scipy.stats`, its arguments and its settings determine `dist`."""
    if not hasattr(dist, "dist") or "scipy.stats" not in sys.modules:
        return False
    generator = dist.dist
    builtin: Any = vars(sys.modules["scipy.stats"]).get(getattr(generator, "name", ""))
    return (
        type(builtin) is type(generator)
        and (generator.a, generator.b) == (builtin.a, builtin.b)
        and (vars(generator).keys() - vars(builtin).keys()).issubset(LEVY_STABLE_SETTINGS)
    )


def freeze_generator(generator: Any, /, *args: Any, **kwds: Any) -> Any:
    """Return ``generator(*args, **kwds)`` with the instance attributes that freezing drops."""
    frozen = generator(*args, **kwds)
    copied = vars(frozen.dist)
    for name, value in vars(generator).items():
        if name not in copied or not (name.startswith("_") or callable(value)):
            copied[name] = value
    return frozen


def get_shape_names(generator: Any) -> list[str]:
    return str(generator.shapes or "").replace(",", " ").split()


def get_parameters(frozen: Any) -> tuple[tuple[Any, ...], float, float]:
    """Return the shapes, `loc` and `scale` of a frozen distribution."""
    names = [*get_shape_names(frozen.dist), "loc", "scale"]
    arguments = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    *shapes, loc, scale = (arguments[name] for name in names)
    return tuple(shapes), float(loc), float(scale)
