"""From a user's files to a recipe."""
