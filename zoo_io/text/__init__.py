"""Files of lines, and what is known of scripts, numbers and placeholders in plain text."""
