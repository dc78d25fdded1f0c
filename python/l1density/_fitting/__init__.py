"""Fitting of parametric families to bin counts, and selection among the fits."""
