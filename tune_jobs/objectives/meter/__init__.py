"""The poem meter study."""
