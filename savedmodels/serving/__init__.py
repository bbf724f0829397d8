"""Exports over HTTP, in TensorFlow Serving's REST protocol."""
