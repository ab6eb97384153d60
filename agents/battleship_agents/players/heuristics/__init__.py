"""Simple strategies to measure against."""
