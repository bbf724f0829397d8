"""Translators' file formats, one to a module. Each class here is a `parts.Document`."""
