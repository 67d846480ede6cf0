"""The choice between a paper's own model and our strongest."""

from dataclasses import dataclass
from typing import Literal

import papertune


@dataclass(frozen=True, kw_only=True)
class RecipeOptions(papertune.Options):
    recipe: Literal["paper", "best"] = "paper"
    """Search the paper's model and space, or our strongest."""
