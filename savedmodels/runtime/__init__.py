"""Loading exports, and calling them on test sets and on users' files."""
