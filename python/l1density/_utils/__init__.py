"""Argument validation, column adapters, formatting and other shared utilities."""
