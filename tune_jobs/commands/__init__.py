"""The subcommands of `papertune` that are not jobs."""
