"""What is particular to the task `translate`."""
