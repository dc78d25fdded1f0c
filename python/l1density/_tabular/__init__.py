"""Read numeric and label columns from tabular files."""
