"""A Weights & Biases sweep file, as the flags, parameters and command of a sweep."""
