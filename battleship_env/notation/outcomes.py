from battleship_env.moves.outcomes import Move, narrate  # noqa: F401
