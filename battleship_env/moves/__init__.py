"""A move in a game: which actions its words make, why it is illegal, and what came of it."""
