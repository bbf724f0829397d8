"""What is particular to the task `multi-label`."""
