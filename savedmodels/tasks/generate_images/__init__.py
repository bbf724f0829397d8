"""What is particular to the task `generate-images`."""
