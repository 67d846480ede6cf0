"""What an experiment has found, as tables, figures, an appendix and a page."""
