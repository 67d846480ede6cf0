"""What a report must say about its data: hashes of the inputs, and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from data_prep.splits import sample
from papertune import Input

_Example = TypeVar("_Example")


@dataclass
class Origins:
    """The `inputs` and `notes` of a job, gathered as its data is read."""

    inputs: dict[str, Input] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note_sample(self, limit: int | None, size: int, noun: str) -> bool:
        """Whether --limit leaves out some of `size` examples. If it does, the report says so."""
        if limit is None or limit >= size:
            return False
        self.notes.insert(0, f"Sampled data: {limit:,} of {size:,} {noun}.")
        return True

    def limited(
        self, examples: Sequence[_Example], limit: int | None, noun: str
    ) -> Sequence[_Example]:
        if not self.note_sample(limit, len(examples), noun):
            return examples
        return [examples[row] for row in sample(len(examples), limit)]
