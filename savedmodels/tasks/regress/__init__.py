"""What is particular to the task `regress`."""
