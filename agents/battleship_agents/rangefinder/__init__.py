"""Strategies for Rangefinder."""
