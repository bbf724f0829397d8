"""Writing SavedModels that need nothing from this project."""
