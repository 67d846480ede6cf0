"""Sentences with entity tags."""
