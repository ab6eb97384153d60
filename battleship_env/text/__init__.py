"""The games in words, for language models."""
