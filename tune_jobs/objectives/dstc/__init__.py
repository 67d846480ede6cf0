"""The DSTC2 study."""
