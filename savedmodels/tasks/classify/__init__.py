"""What is particular to the task `classify`."""
