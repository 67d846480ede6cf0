"""Each paper's grids and settings, as plain declarations. Internal."""
