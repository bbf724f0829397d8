"""The one exception for input that the user can put right."""


class InputError(ValueError):
    """A file, option or recipe key is wrong. The message names it and gives the remedy."""
