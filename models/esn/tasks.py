"""What the readout is taught, and where it is read, for each of the two models.

A task hands out its sentences in `batches` of about `most_nodes` states, so that neither states nor
targets are ever held for a whole large corpus. For the cache, `rows_name` names the steps of its
regression, which decide the Gram matrices, and `targets_name` those steps with their targets.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from models.arrays import PAD, Bools, Floats, Ints
from models.esn.prefix_tree import PrefixTree, build_tree, split_into_batches
from models.esn.ridge import Rows


@dataclass(frozen=True)
class Steps:
    """The steps of some sentences that enter the regression, in order of sentence.

    Attributes:
        tree: every step, whether or not it enters the regression.
        inputs: (symbols, inputs) the reservoir's input for each symbol of the tree.
        node: (steps,) each step's node in the tree.
        sentence: (steps,) each step's sentence, as numbered in the corpus.
        targets: (steps, outputs) at ±1.
        scored: the steps at which the outputs are decoded.
    """

    tree: PrefixTree
    inputs: Floats
    node: Ints
    sentence: Ints
    targets: Floats
    scored: Ints

    def rows(self, which: Ints | None = None) -> Rows:
        """The given steps (by default all), merged by node."""
        if which is None:
            which = np.arange(len(self.node))
        index, row, counts = np.unique(self.node[which], return_inverse=True, return_counts=True)
        merge = sparse.coo_array((np.ones(len(which)), (row, which)), (len(index), len(self.node)))
        return Rows(index, counts.astype(float), merge @ self.targets)


@dataclass(frozen=True)
class RoleTask:
    """Read a sentence, then give every (noun, verb, role) at once, at the last step.

    Targets are −1, except that a sentence's true roles are +1 from some step on: the second in
    mode `scl`, and the last `ending` steps in mode `sfl`. Mode `final` regresses on the last
    step alone.

    Attributes:
        words: (sentences, steps) word numbers, with the start and end markers, then PAD.
        vectors: (words, inputs).
        roles: (sentences, nouns, verbs, roles).
        ending: (sentences,) the steps from the last word to the end marker.
    """

    words: Ints
    vectors: Floats
    roles: Bools
    ending: Ints
    mode: str

    @property
    def input_size(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def output_size(self) -> int:
        return int(np.prod(self.roles.shape[1:]))

    @property
    def rows_name(self) -> str:
        return "last step" if self.mode == "final" else "every step"

    @property
    def targets_name(self) -> str:
        return self.mode

    def batches(self, most_nodes: int) -> list[Ints]:
        return split_into_batches(self.words, most_nodes)

    def steps(self, sentences: Ints) -> Steps:
        tree = build_tree(self.words[sentences])
        lengths = (tree.node_at != PAD).sum(axis=1)
        if self.mode == "final":
            row, step = np.arange(len(sentences)), lengths - 1
        else:
            row, step = np.nonzero(tree.node_at != PAD)
        sentence = sentences[row]
        first_taught = lengths[row] - self.ending[sentence] if self.mode == "sfl" else 1
        taught = self.roles[sentence].reshape(len(row), -1) & (step >= first_taught)[:, None]
        last = np.flatnonzero(step == lengths[row] - 1)
        return Steps(tree, self.vectors, tree.node_at[row, step], sentence, 2.0 * taught - 1, last)


@dataclass(frozen=True)
class ClassifierTask:
    """Read a sentence once per verb, as [word; verb], and label each word towards that verb.

    Attributes:
        words: (sentences, steps) word numbers, with the start and end markers, then PAD.
        vectors: (words, size of a vector).
        verbs: (sentences, verbs) the word number of each verb, then PAD.
        labels: (sentences, verbs, steps) each step's class, below `output_size`.
        is_scored: (sentences, steps) false at the markers.
    """

    words: Ints
    vectors: Floats
    verbs: Ints
    labels: Ints
    is_scored: Bools
    output_size: int

    rows_name = "every step"
    targets_name = "classes"

    @property
    def input_size(self) -> int:
        return 2 * int(self.vectors.shape[1])

    def batches(self, most_nodes: int) -> list[Ints]:
        # Two passes share states only if their verbs are the same, so sort by the verbs first.
        keys = np.hstack([self.verbs, self.words])
        return split_into_batches(keys, max(1, most_nodes // self.verbs.shape[1]))

    def steps(self, sentences: Ints) -> Steps:
        owner, verb = np.nonzero(self.verbs[sentences] != PAD)
        owner = sentences[owner]
        words = self.words[owner]
        row, step = np.nonzero(words != PAD)
        pairs = words[row, step].astype(np.int64) * len(self.vectors) + self.verbs[owner, verb][row]
        distinct, symbol = np.unique(pairs, return_inverse=True)
        symbols = np.full(words.shape, PAD)
        symbols[row, step] = symbol
        tree = build_tree(symbols)
        inputs = np.hstack([self.vectors[half] for half in np.divmod(distinct, len(self.vectors))])
        sentence = owner[row]
        targets = self._targets[self.labels[sentence, verb[row], step]]
        scored = np.flatnonzero(self.is_scored[sentence, step])
        return Steps(tree, inputs, tree.node_at[row, step], sentence, targets, scored)

    @cached_property
    def _targets(self) -> Floats:
        return 2 * np.eye(self.output_size) - 1


ReadoutTask = RoleTask | ClassifierTask


def decode_roles(outputs: Floats) -> Bools:
    """Along the last axis, the largest output wins if it is above 0; otherwise none does."""
    winner = outputs.argmax(axis=-1, keepdims=True)
    decoded: Bools = (np.arange(outputs.shape[-1]) == winner) & (outputs > 0)
    return decoded
