"""Training runs: PPO, its critic and opponents, validation, checkpoints and sweeps."""
