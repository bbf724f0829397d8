"""What is particular to each task: its predictions, its scores and its part of the report."""
