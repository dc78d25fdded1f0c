"""SciPy's random variables, such as `Normal`, which its own pickling does not preserve."""

import gc
import sys
import types
from typing import Any

import numpy as np

# No random variable exists until this module is imported.
RANDOM_VARIABLE_MODULE = "scipy.stats._distribution_infrastructure"
UNSEARCHED_TYPES = type, types.ModuleType, types.FunctionType


def is_scalar_random_variable(item: Any) -> bool:
    """Return whether `item` is a random variable whose parameters are all scalars."""
    module = sys.modules.get(RANDOM_VARIABLE_MODULE)
    return (
        module is not None
        and module.UnivariateDistribution in type(item).__mro__
        and all(map(np.isscalar, item._original_parameters.values()))
    )


def repair_random_variables(root: Any) -> None:
    """Restore, in place, SciPy's random variables that are reachable from an unpickled `root`.

    SciPy 1.18 unpickles and copies `Normal` as `StandardNormal`, and replaces the sentinel in
    `_tol` by a new object. The parameters survive in the instance dictionary.
    """
    if (module := sys.modules.get(RANDOM_VARIABLE_MODULE)) is None:
        return
    pending, visited = [root], set[int]()
    while pending:
        item = pending.pop()
        if id(item) in visited or issubclass(type(item), UNSEARCHED_TYPES):
            continue
        visited.add(id(item))
        if module.UnivariateDistribution in type(item).__mro__:
            _repair_random_variable(item, module)
        else:
            pending += filter(gc.is_tracked, gc.get_referents(item))


def _repair_random_variable(variable: Any, module: Any) -> None:
    if variable._tol is module._null:
        return
    if isinstance(variable, module.TransformedDistribution):
        _repair_random_variable(variable._dist, module)
    if type(variable._tol) is object:
        variable._tol = module._null
    if variable._original_parameters:
        if type(variable).__name__ == "StandardNormal":
            variable.__class__ = type(variable).__base__
        # This clears methods cached from the wrong class, and defines the parameters' properties.
        variable._update_parameters()
