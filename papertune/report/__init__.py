"""Everything derived from a run's records: tables, figures, the page and the summary."""
