"""Models: arrays in, predictions out. Internal."""
