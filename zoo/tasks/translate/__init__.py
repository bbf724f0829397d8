"""The `translate` task: one or several sources to a line of text."""
