"""What is particular to the task `language-model`."""
