"""What a search finds for its compute, beside other tuners. See `--help` of this package."""
