"""The results as tables, and as one HTML file that opens offline."""
