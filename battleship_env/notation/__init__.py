"""The one grammar of cells, ships and moves as text. It knows a board's size, and nothing else of a game."""
