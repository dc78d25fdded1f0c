"""Density estimators for one column."""
