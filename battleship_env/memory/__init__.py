"""The memory benchmarks: their rules, their kernel and their envs."""
