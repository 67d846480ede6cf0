"""What a report must say about its data: hashes of the inputs, and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from data_prep.splits import sample
from papertune import Input

_Example = TypeVar("_Example")


@dataclass
class Provenance:
    """The `inputs` and `notes` of a job, gathered as its data is read."""

    inputs: dict[str, Input] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note_sample(self, kept: int, total: int, noun: str) -> None:
        """Say, before any other note, that --limit has left out some of the examples."""
        self.notes.insert(0, f"Sampled data: {kept:,} of {total:,} {noun}.")


def limited(
    examples: Sequence[_Example], limit: int | None, noun: str, provenance: Provenance
) -> Sequence[_Example]:
    """A seeded sample of `limit` examples, which is noted; or all, if there are no more."""
    if limit is None or limit >= len(examples):
        return examples
    provenance.note_sample(limit, len(examples), noun)
    return [examples[row] for row in sample(len(examples), limit)]
