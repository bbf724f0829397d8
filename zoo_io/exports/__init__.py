"""What the writer and the readers of an export share: its folder, its inputs and its outputs."""
