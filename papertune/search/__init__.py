"""What to run next, and who won. Nothing here runs a trial or writes to the run folder."""
