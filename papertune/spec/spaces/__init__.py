"""Parameters, their axes, and the space that these span."""
