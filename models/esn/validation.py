"""Fitting and cross-validating a readout without doing any arithmetic twice."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from models.arrays import Floats, Ints
from models.esn.reservoir import Reservoir
from models.esn.ridge import NormalEquations, Rows, delete_blocks, solve_dual
from models.esn.tasks import ReadoutTask, Steps

STATE_BYTES = 320 * 2**20
"""States held at once. A corpus with more is streamed, and its states are computed again."""
GRAM_BYTES = 640 * 2**20
"""Gram matrices of folds held at once. More folds than fit take more passes."""
FACTOR_BYTES = 96 * 2**20
"""Factors of folds held at once, to be cached. Larger ones are made and used one by one."""

_Value = TypeVar("_Value")


class Cache(Protocol):
    """Gives what `compute` returns, or what it once returned for the same key."""

    def __call__(self, key: Hashable, compute: Callable[[], _Value], /) -> _Value: ...


def _no_cache(_: Hashable, compute: Callable[[], _Value], /) -> _Value:
    return compute()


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
    """Ridge readouts of one reservoir on one task.

    Readouts that differ only in the task's mode or in the ridge may be given the same `cache`,
    and no others. They then share the states, the Gram matrices of the same steps, and the factors
    of those at the same ridge. The arithmetic is the same, to the last bit, with it or without.
    """

    def __init__(
        self, reservoir: Reservoir, task: ReadoutTask, ridge: float, cache: Cache | None = None
    ) -> None:
        self._reservoir, self._task, self._ridge = reservoir, task, ridge
        self._cache: Cache = cache or _no_cache
        self._width = 1 + reservoir.units
        most_nodes = max(1, STATE_BYTES // (8 * self._width))
        self._batches = self._cache("batches", lambda: task.batches(most_nodes))
        self._whole = self._run_whole() if len(self._batches) == 1 else None

    def fit(self) -> Floats:
        """The weights (1 + units, outputs) learnt from every sentence."""
        [weights] = self._sum_all().solve(self._ridge)
        return weights

    def fit_folds(self, fold_of: Ints) -> Floats:
        """Weights (folds, 1 + units, outputs), each learnt without the sentences of its fold.

        Sentences of fold −1 are always trained on.
        """
        folds = range(int(fold_of.max()) + 1)
        if self._whole and self._dual_is_cheaper(self._whole[0], len(folds)):
            return np.stack(list(self._fit_dual(*self._whole, fold_of, folds)))
        at_once = max(2, GRAM_BYTES // (4 * self._width**2))
        if len(folds) <= at_once and fold_of.min() >= 0:
            return np.stack(list(self._fit_in_one_pass(fold_of, folds)))
        return np.stack(list(self._fit_in_passes(fold_of, folds, at_once)))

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

    def _run_whole(self) -> tuple[Steps, Floats]:
        task, [sentences] = self._task, self._batches
        steps = self._cache(("steps", task.targets_name), lambda: task.steps(sentences))
        states = self._cache("states", lambda: self._reservoir.features(steps.tree, steps.inputs))
        return steps, states

    def _stream(self) -> Iterator[tuple[Steps, Floats]]:
        """Each batch with its states. Callers delete these before they ask for the next."""
        return iter([self._whole]) if self._whole else map(self._run, self._batches)

    def _sum_all(self) -> NormalEquations:
        total = NormalEquations.zeros(1, self._width, self._task.output_size)
        for steps, features in self._stream():
            total.add_rows(0, features, steps.rows())
            del features
        return total

    def _sum_training_sets(
        self,
        fold_of: Ints,
        folds: range,
        total: NormalEquations | None = None,
        *,
        with_grams: bool = True,
    ) -> NormalEquations:
        """Each training set is the whole corpus less one fold, so each step is summed once.

        `total` is needed unless these folds make up the whole corpus.
        """
        outputs = self._task.output_size
        sums = NormalEquations.zeros(len(folds), self._width, outputs, with_grams=with_grams)
        for steps, features in self._stream():
            fold_of_step = fold_of[steps.sentence]
            for which, fold in enumerate(folds):
                sums.add_rows(which, features, steps.rows(np.flatnonzero(fold_of_step == fold)))
            del features
        sums.complement(total or sums.total())
        return sums

    def _cached_training_sets(self, fold_of: Ints, folds: range) -> NormalEquations:
        """The first mode sums Gram matrices and moments in one pass; the next only its moments."""
        task, split = self._task, fold_of.tobytes()
        first_targets, sums = self._cache(
            ("sums", task.rows_name, split),
            lambda: (task.targets_name, self._sum_training_sets(fold_of, folds)),
        )
        if first_targets == task.targets_name:
            return sums
        moments = self._cache(
            ("moments", task.targets_name, split),
            lambda: self._sum_training_sets(fold_of, folds, with_grams=False).moments,
        )
        return replace(sums, moments=moments)

    def _fit_in_one_pass(self, fold_of: Ints, folds: range) -> Iterator[Floats]:
        sums = self._cached_training_sets(fold_of, folds)
        if self._cache is _no_cache or sums.grams.nbytes > FACTOR_BYTES:
            return sums.solve(self._ridge)
        key = "factors", self._task.rows_name, fold_of.tobytes(), self._ridge
        factors = self._cache(key, lambda: sums.factorise(self._ridge))
        return (factor.solve(right) for factor, right in zip(factors, sums.moments, strict=True))

    def _fit_in_passes(self, fold_of: Ints, folds: range, at_once: int) -> Iterator[Floats]:
        total = self._sum_all()
        for start in range(0, len(folds), at_once):
            some_folds = folds[start : start + at_once]
            yield from self._sum_training_sets(fold_of, some_folds, total).solve(self._ridge)

    def _fit_dual(
        self, steps: Steps, features: Floats, fold_of: Ints, folds: range
    ) -> Iterator[Floats]:
        used = np.unique(steps.node)
        if len(used) < len(features):
            features = features[used]

        def training_rows(fold: int) -> Rows:
            return _renumbered(steps.rows(np.flatnonzero(fold_of[steps.sentence] != fold)), used)

        kernel = self._cache(("kernel", self._task.rows_name), lambda: features @ features.T)
        key = "rows", self._task.targets_name, fold_of.tobytes()
        for rows in self._cache(key, lambda: [training_rows(fold) for fold in folds]):
            yield solve_dual(features, kernel, rows, self._ridge)

    def _dual_is_cheaper(self, steps: Steps, folds: int) -> bool:
        """Compare multiplications: one symmetric product, then a Cholesky factor per fold."""
        rows, width = len(np.unique(steps.node)), self._width
        dual = rows**2 * width + folds * (rows * (1 - 1 / folds)) ** 3 / 3
        return dual < rows * width**2 + folds * width**3 / 3


def _renumbered(rows: Rows, kept: Ints) -> Rows:
    return Rows(np.searchsorted(kept, rows.index), rows.counts, rows.target_sums)


def _at_scored(steps: Steps, values: Floats) -> Outputs:
    return Outputs(steps.sentence[steps.scored], steps.targets[steps.scored], values)
