"""Distances between samples."""

lazy from .result import Comparison

__all__ = ["Comparison"]  # Pickles of 0.3.0 name it in this module.
