"""Drawing on Matplotlib axes."""
