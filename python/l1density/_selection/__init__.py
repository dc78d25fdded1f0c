"""Choosing among fixed candidate distributions, with a certificate."""

lazy from .result import Selection

__all__ = ["Selection"]  # Pickles of 0.3.0 name it in this module.
