"""Densities and histograms, and their conversion from and to SciPy."""
