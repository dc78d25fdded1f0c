"""The text, JSON, CSV and plot output of each command."""
