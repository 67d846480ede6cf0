"""Running one objective, in a worker or in this process, whatever it does."""
