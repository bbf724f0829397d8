"""Tables as people save them, and the examples that their columns hold."""
