"""Answering a question with a span of its context."""
