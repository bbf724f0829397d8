"""Time series: their times, their step and their values."""
