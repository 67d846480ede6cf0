"""Two reservoirs that read a sentence in opposite directions, and are read at a noun and a verb."""

from dataclasses import dataclass

import numpy as np

from models.arrays import PAD, Floats, Ints
from models.esn.prefix_tree import build_tree
from models.esn.reservoir import Reservoir


@dataclass(frozen=True)
class Pairs:
    """Every noun of some sentences with every verb of the same sentence.

    Attributes:
        sentence: (pairs,) its row among the sentences.
        noun: (pairs,) the noun's number in its sentence.
        verb: (pairs,) the verb's.
        states: (pairs, 4 × units) both reservoirs' at the noun and at the verb, scaled to length 1.
    """

    sentence: Ints
    noun: Ints
    verb: Ints
    states: Floats


@dataclass(frozen=True)
class TwoWayReservoir:
    """At a word, `forward` has read the sentence up to it, and `backward` from its end to it."""

    forward: Reservoir
    backward: Reservoir

    def pairs(self, words: Ints, vectors: Floats, noun_at: Ints, verb_at: Ints) -> Pairs:
        """Read the sentences.

        Args:
            words: (sentences, steps) word numbers, then PAD.
            vectors: (words, inputs).
            noun_at: (sentences, nouns) the step of each noun, then PAD.
            verb_at: (sentences, verbs) the same for the verbs.
        """
        sentence, noun, verb = np.nonzero((noun_at != PAD)[:, :, None] & (verb_at != PAD)[:, None])
        steps = np.stack([noun_at[sentence, noun], verb_at[sentence, verb]])

        last_step = (words != PAD).sum(axis=1) - 1
        mirrored = last_step[:, None] - np.arange(words.shape[1])
        reversed_words = np.where(words == PAD, PAD, np.take_along_axis(words, mirrored, axis=1))

        def states_at(reservoir: Reservoir, symbols: Ints, at: Ints) -> Floats:
            tree = build_tree(symbols)
            return reservoir.features(tree, vectors)[tree.node_at[sentence, at], 1:]

        forward = states_at(self.forward, words, steps)
        backward = states_at(self.backward, reversed_words, mirrored[sentence, steps])
        states = np.hstack([*forward, *backward])
        lengths = np.linalg.norm(states, axis=1, keepdims=True)
        np.divide(states, lengths, out=states, where=lengths > 0)
        return Pairs(sentence, noun, verb, states)
