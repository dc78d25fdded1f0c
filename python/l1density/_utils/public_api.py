"""The decorator that marks a class as public."""


def public[T: type](cls: T) -> T:
    """Give `cls` its public import path, so that pickles do not name a private module."""
    cls.__module__ = "l1density"
    return cls
