"""A cell, with the command that fills it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from papertune.experiment.design import Cell, Design
from papertune.launch import Command
from papertune.spec.flags.options import Options
from papertune.spec.spaces.params import Params
from papertune.store.changes.continuing import Continuation


@dataclass(eq=False)
class Planned:
    """
    Attributes:
        command: for a cell that follows a winner, made from a stand-in until that is known.
        code: the module of a Python job.
        after: that of its method, if it follows the winner.
        with_winner: then gives its real command.
    """

    cell: Cell
    command: Command
    code: str
    after: "Planned | None" = None
    with_winner: Callable[[Params], Command] | None = None

    @cached_property
    def start(self) -> Continuation:
        """How the command goes on from what the cell's folder held when this was first asked."""
        return self.command.continuation()

    @property
    def is_timed(self) -> bool:
        """Whether it has a budget of time."""
        budget = self.command.manifest.budget
        return bool(budget and budget.seconds)

    def follow(self, winner: Params) -> None:
        assert self.with_winner
        self.command, self.after = self.with_winner(winner), None
        vars(self).pop("start", None)


@dataclass(frozen=True)
class Paper:
    """What an experiment file asks for. `options` are the flags of the whole command."""

    design: Design
    planned: Sequence[Planned]
    options: Options
    remarks: Sequence[str] = field(default_factory=list)
