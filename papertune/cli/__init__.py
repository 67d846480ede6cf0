"""The `papertune` command, and a job as a program of its own."""
