"""The CoNLL-2003 study under `--recipe best`."""
