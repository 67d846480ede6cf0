"""On the PYTHONPATH of every process that a trial starts."""
