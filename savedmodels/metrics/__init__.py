"""Metrics as sums of per-example statistics, which is the form that a bootstrap needs."""
