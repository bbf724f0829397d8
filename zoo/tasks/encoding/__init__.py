"""What the tasks share that read text with an encoder and have no decoder."""
