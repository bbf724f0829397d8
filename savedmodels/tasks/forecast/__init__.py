"""What is particular to the task `forecast`."""
