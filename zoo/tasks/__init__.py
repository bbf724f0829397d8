"""Keras models that read and write text."""
