"""What a run shows: its numbers and verdicts, which every output words."""
