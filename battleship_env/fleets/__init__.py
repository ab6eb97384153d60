"""Where fleets come from: the options of `reset`, hiders, and fleet files."""
