"""Corpora of sentences labelled with thematic roles."""
