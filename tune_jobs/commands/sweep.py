"""papertune sweep [flags] -- COMMAND..."""

from papertune.sweep import main

__all__ = ["main"]
