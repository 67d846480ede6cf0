"""The CoNLL-2003 study."""
