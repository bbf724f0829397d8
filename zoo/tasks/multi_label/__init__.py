"""A text to any number of labels."""
