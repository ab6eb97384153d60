"""Moved to `layout_counts`."""

from battleship_agents.players.odds.layout_counts import MAX_SAMPLES as MAX_SAMPLES
