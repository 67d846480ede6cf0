"""Sentences with entity tags.

A file is read in three steps: `grid` splits its lines into cells, `layout` decides from all of
them what the columns are, and `reader` makes the sentences.
"""
