"""Sentences with entity tags: reading them, and coding them for the taggers."""
