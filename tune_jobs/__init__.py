"""The job scripts and the `papertune` command. Their Python names are internal."""
