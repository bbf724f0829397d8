"""What is particular to the task `pretrain`."""
