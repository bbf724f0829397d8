"""A recipe: its schema, its models and their variants, and its plugins."""
