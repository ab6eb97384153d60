from battleship_env.fleets.files import fleets_text, read_fleets  # noqa: F401
