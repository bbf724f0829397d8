"""What is particular to the task `tag`."""
