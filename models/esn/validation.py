"""Fitting and cross-validating a readout without doing any arithmetic twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints
from models.esn.reservoir import Reservoir
from models.esn.ridge import NormalEquations, Rows, delete_blocks, solve_dual
from models.esn.tasks import ReadoutTask, Steps

STATE_BYTES = 320 * 2**20
"""States held at once. A corpus with more is streamed, and its states are computed again."""
GRAM_BYTES = 640 * 2**20
"""Gram matrices of folds held at once. More folds than fit take more passes."""


@dataclass(frozen=True)
class Outputs:
    """The readout's outputs at the scored steps of some sentences.

    Attributes:
        sentence: (steps,) each step's sentence.
        targets: (steps, outputs).
        values: (readouts, steps, outputs).
    """

    sentence: Ints
    targets: Floats
    values: Floats


class Readouts:
    """Ridge readouts of one reservoir on one task."""

    def __init__(self, reservoir: Reservoir, task: ReadoutTask, ridge: float) -> None:
        self._reservoir, self._task, self._ridge = reservoir, task, ridge
        self._width = 1 + reservoir.units
        self._batches = task.batches(max(1, STATE_BYTES // (8 * self._width)))
        self._whole = self._run(self._batches[0]) if len(self._batches) == 1 else None

    def fit(self) -> Floats:
        """The weights (1 + units, outputs) learnt from every sentence."""
        return self._sum_all().solve(self._ridge)

    def fit_folds(self, fold_of: Ints) -> Floats:
        """Weights (folds, 1 + units, outputs), each learnt without the sentences of its fold.

        Sentences of fold −1 are always trained on.
        """
        folds = range(int(fold_of.max()) + 1)
        if self._whole and self._dual_is_cheaper(self._whole[0], len(folds)):
            return np.stack(list(self._fit_dual(*self._whole, fold_of, folds)))
        return np.stack(list(self._fit_primal(fold_of, folds)))

    def outputs(self, weights: Floats) -> Iterator[Outputs]:
        """What each of `weights` (readouts, 1 + units, outputs) gives, batch by batch."""
        side_by_side = np.hstack(list(weights))
        for steps, features in self._stream():
            nodes, which = np.unique(steps.node[steps.scored], return_inverse=True)
            values = (features[nodes] @ side_by_side)[which].reshape(len(which), len(weights), -1)
            yield _at_scored(steps, values.swapaxes(0, 1))
            del features

    def leave_one_out(self) -> Outputs:
        """Two readouts' outputs: one that never saw the step's sentence, and one that saw all.

        This holds the states of the whole corpus at once.
        """
        steps, features = self._whole or self._run(np.concatenate(self._batches))
        rows = steps.rows()
        row_of_step = np.searchsorted(rows.index, steps.node)
        every = np.arange(len(steps.node))
        sentences = np.split(every, np.flatnonzero(np.diff(steps.sentence)) + 1)
        blocks = [_renumbered(steps.rows(sentence), rows.index) for sentence in sentences]
        fitted, left_out = delete_blocks(
            features[rows.index], _renumbered(rows, rows.index), blocks, self._ridge
        )
        unseen = np.concatenate(
            [
                values[np.searchsorted(block.index, row_of_step[sentence])]
                for sentence, block, values in zip(sentences, blocks, left_out, strict=True)
            ]
        )
        return _at_scored(steps, np.stack([unseen, fitted[row_of_step]])[:, steps.scored])

    def _run(self, sentences: Ints) -> tuple[Steps, Floats]:
        steps = self._task.steps(sentences)
        return steps, self._reservoir.features(steps.tree, steps.inputs)

    def _stream(self) -> Iterator[tuple[Steps, Floats]]:
        """Each batch with its states. Callers delete these before they ask for the next."""
        return iter([self._whole]) if self._whole else map(self._run, self._batches)

    def _zeros(self) -> NormalEquations:
        return NormalEquations.zeros(self._width, self._task.output_size)

    def _sum_all(self) -> NormalEquations:
        total = self._zeros()
        for steps, features in self._stream():
            total.add_rows(features, steps.rows())
            del features
        return total

    def _sum_folds(self, fold_of: Ints, folds: Sequence[int]) -> list[NormalEquations]:
        sums = [self._zeros() for _ in folds]
        for steps, features in self._stream():
            fold_of_step = fold_of[steps.sentence]
            for fold, equations in zip(folds, sums, strict=True):
                equations.add_rows(features, steps.rows(np.flatnonzero(fold_of_step == fold)))
            del features
        return sums

    def _fit_primal(self, fold_of: Ints, folds: range) -> Iterator[Floats]:
        """Each training set is the whole corpus less one fold, so each step is summed once."""
        at_once = max(2, GRAM_BYTES // (4 * self._width**2))
        total = None if len(folds) <= at_once and fold_of.min() >= 0 else self._sum_all()
        for start in range(0, len(folds), at_once):
            sums = self._sum_folds(fold_of, folds[start : start + at_once])
            if total is None:
                total = self._zeros()
                for equations in sums:
                    total.add(equations)
            while sums:
                yield total.solve(self._ridge, without=sums.pop(0))

    def _fit_dual(
        self, steps: Steps, features: Floats, fold_of: Ints, folds: range
    ) -> Iterator[Floats]:
        used = np.unique(steps.node)
        if len(used) < len(features):
            features = features[used]
        kernel = features @ features.T
        for fold in folds:
            rows = steps.rows(np.flatnonzero(fold_of[steps.sentence] != fold))
            yield solve_dual(features, kernel, _renumbered(rows, used), self._ridge)

    def _dual_is_cheaper(self, steps: Steps, folds: int) -> bool:
        """Compare multiplications: one symmetric product, then a Cholesky factor per fold."""
        rows, width = len(np.unique(steps.node)), self._width
        dual = rows**2 * width + folds * (rows * (1 - 1 / folds)) ** 3 / 3
        return dual < rows * width**2 + folds * width**3 / 3


def _renumbered(rows: Rows, kept: Ints) -> Rows:
    return Rows(np.searchsorted(kept, rows.index), rows.counts, rows.target_sums)


def _at_scored(steps: Steps, values: Floats) -> Outputs:
    return Outputs(steps.sentence[steps.scored], steps.targets[steps.scored], values)
