"""Validation of scalar arguments, with errors that name the argument and its value."""

import numbers
from collections.abc import Mapping

import numpy as np

from .formatting import format_value

type Seed = int | np.random.Generator


def check_real(name: str, value: object) -> float:
    if type(value) is float:  # `isinstance` with an abstract class is slower than some whole calls.
        return value
    if not isinstance(value, numbers.Real) or isinstance(value, bool | np.timedelta64):
        raise TypeError(f"{name} must be a number, but is {format_value(value)}")
    return float(value)


def check_fraction(name: str, value: object) -> float:
    number = check_real(name, value)
    if not 0 < number < 1:
        raise ValueError(f"{name} must be between 0 and 1, but is {number}")
    return number


def check_integer(name: str, value: object, minimum: int) -> int:
    if not isinstance(value, (int, numbers.Integral)) or isinstance(value, (bool, np.timedelta64)):
        raise TypeError(f"{name} must be an integer, but is {format_value(value)}")
    if not minimum <= int(value) < 2**64:
        raise ValueError(f"{name} must be at least {minimum} and below 2**64, but is {value}")
    return int(value)


def check_seed(seed: Seed) -> int:
    """Return `seed` as an integer. A generator is advanced by one draw."""
    if type(seed) is not int and isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    return check_integer("seed", seed, 0)


def check_flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if not (isinstance(value, np.bool_ | numbers.Integral) and value in (0, 1)):
        raise TypeError(f"{name} must be True or False, but is {format_value(value)}")
    return bool(value)


def check_workers(workers: int | None) -> int:
    """Return `workers` as the core takes it, where 0 means all available cores."""
    return 0 if workers is None else check_integer("workers", workers, 1)


def check_option[T](name: str, value: object, options: Mapping[str, T]) -> T:
    """Return ``options[value]``, or raise an error that lists the valid keys."""
    if isinstance(value, str) and value in options:
        return options[value]
    error = ValueError if isinstance(value, str) else TypeError
    raise error(
        f"{name} must be one of {', '.join(map(repr, options))}, but is {format_value(value)}"
    )


def is_auto(name: str, value: object) -> bool:
    """Return whether `value` is "auto". Any other string raises `ValueError`."""
    return isinstance(value, str) and check_option(name, value, {"auto": True})
