"""Verses with their meters: reading, cleaning, splitting and encoding."""
