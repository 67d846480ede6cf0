"""What the two entity studies share."""
