"""Several agents on the same games: side by side, or each against each."""
