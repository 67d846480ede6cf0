"""Per study: parameters and data in, metrics out."""
