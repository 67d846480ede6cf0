"""The DSTC2 study under `--recipe best`."""
