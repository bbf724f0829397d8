"""Synthetic data sets, which need no download and come out the same every time."""
