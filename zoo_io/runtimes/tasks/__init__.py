"""What each kind of encoder task does around its graph."""
