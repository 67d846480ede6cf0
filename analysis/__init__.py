"""Scores, published figures and each paper's tables. Internal."""
