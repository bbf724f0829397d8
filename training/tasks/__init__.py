"""What is particular to each task: its recipe keys, its data, its models and its baselines.

Importing a task takes no TensorFlow, so that `zoo init` and a recipe's first checks are quick.
A method that needs it imports it.
"""
