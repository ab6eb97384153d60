"""The search that found `spiral-switch`. Run it with `python -m scripts.spiral_switch`."""
