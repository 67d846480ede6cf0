"""A search while it runs: the only code that applies the rules, and writes what they decide."""
