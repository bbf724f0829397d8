"""Annotated sentences: tagged words, trees and word alignments."""
