"""Findings and sheets as prose, Markdown, CSV, LaTeX and JSON."""
