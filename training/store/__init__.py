"""The output folder: runs, their checkpoints, and the published exports."""
