"""Searches for likely sequences. They know a model only as a step function."""
