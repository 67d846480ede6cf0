"""The WNUT-17 study."""
