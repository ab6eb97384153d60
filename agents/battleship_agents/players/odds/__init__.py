"""Counting the layouts that fit what a player knows."""
