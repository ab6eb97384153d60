"""Cells, moves, fleets and answers as text."""
