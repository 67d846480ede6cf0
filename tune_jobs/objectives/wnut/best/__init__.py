"""The WNUT-17 study under `--recipe best`."""
