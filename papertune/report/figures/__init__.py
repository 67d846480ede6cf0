"""Findings drawn with matplotlib, which only a written report loads."""
