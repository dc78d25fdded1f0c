"""Exact and approximate distances, nearest neighbors and sketches."""

lazy from .neighbors import nearest
lazy from .pairwise import cdist, distance, pdist

__all__ = ["cdist", "distance", "nearest", "pdist"]  # Pickles of 0.3.0 name them in this module.
