"""Many games behind a Python interface. Nothing outside this package writes to their state."""
