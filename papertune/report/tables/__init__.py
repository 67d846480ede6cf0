"""Findings laid out as sheets, in no format yet."""
