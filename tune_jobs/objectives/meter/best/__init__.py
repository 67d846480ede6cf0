"""The poem meter study under `--recipe best`."""
