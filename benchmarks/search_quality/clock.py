"""Workers on a simulated clock, on which every epoch takes as long as any other."""

import math
from dataclasses import dataclass
from typing import Protocol


class Tuner(Protocol):
    def ask(self):
        """A trial's handle and its parameters; None if there is none until another ends."""

    def report(self, handle, epoch, cost):
        """Take the cost after an epoch, and say whether the trial stops there."""

    def end(self, handle, costs, finished):
        """Take the curve of a trial that is over."""

    def diverge(self, handle):
        """The trial's cost is no longer a number."""


@dataclass
class _Running:
    handle: object
    params: dict
    curve: list
    epoch: int = 0


def simulate(tuner, problem, workers, trainings, seed=0):
    """Run until so many trainings' worth of epochs are spent.

    Returns an entry for each trial that ended: the epochs that all had trained by then, its
    parameters, and its score, which is None unless it finished.
    """
    running, history, spent = [], [], 0
    while spent < trainings * problem.epochs:
        while len(running) < workers and (asked := tuner.ask()):
            running.append(_Running(*asked, problem.curve(asked[1], seed)))
        if not running:
            break
        trial = running.pop(0)
        trial.epoch += 1
        spent += 1
        if math.isnan(trial.curve[trial.epoch - 1]):
            tuner.diverge(trial.handle)
            history.append((spent, trial.params, None))
            continue
        stops = tuner.report(trial.handle, trial.epoch, trial.curve[trial.epoch - 1])
        finished = trial.epoch == problem.epochs
        if finished or stops:
            tuner.end(trial.handle, trial.curve[: trial.epoch], finished)
            history.append((spent, trial.params, min(trial.curve) if finished else None))
        else:
            running.append(trial)
    return history
