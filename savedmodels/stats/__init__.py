"""Intervals, paired tests, the verdict, the advice and the warnings."""
