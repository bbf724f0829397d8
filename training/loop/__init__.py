"""Building, fitting and validating the models of a recipe."""
