"""Readers, encodings, splits, vectors and downloads. Internal."""
