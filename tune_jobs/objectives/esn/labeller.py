"""Trained networks that say who did what to whom in new sentences."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from data_prep.roles.corpus import END, PLACEHOLDER, START
from data_prep.roles.english import FUNCTION, NOUN, VERB, word_classes
from data_prep.roles.labels import FIRST_ROLE
from data_prep.vectors.table import Vectors
from models.arrays import Floats
from models.esn.kernel import KernelReadout
from models.esn.pairs import TwoWayReservoir
from models.esn.prefix_tree import build_tree
from models.esn.reservoir import Reservoir
from models.esn.tasks import decode_roles

_ROLE_NAMES = {
    "A": "agent",
    "O": "object",
    "R": "recipient",
    "P": "predicate",
    "V": "predicate",
    "S": "object",
    "L": "location",
}

Clause = dict[str, Any]
"""{"verb": word, role: [word, ...], ...}"""


@dataclass(frozen=True, kw_only=True)
class BaseLabeller(ABC):
    """The words that a network knows, and how it reads a sentence.

    Attributes:
        lexicon: the class of each word of the training corpus.
    """

    localist: bool
    role_letters: str
    lexicon: Mapping[str, str]
    vectors: Vectors

    def symbols(self, tokens: Sequence[str]) -> list[str]:
        """What the network reads for a sentence: each of these needs a vector."""
        if self.localist:
            classes = zip(tokens, word_classes(tokens, self.lexicon), strict=True)
            tokens = [token if kind == FUNCTION else PLACEHOLDER for token, kind in classes]
        return [START, *tokens, END]

    def room(self) -> tuple[float, float]:
        """The most nouns and verbs that a sentence may have."""
        return np.inf, np.inf

    def nouns_and_verbs(self, tokens: Sequence[str]) -> tuple[list[int], list[int]]:
        """Their places among the tokens."""
        classes = word_classes(tokens, self.lexicon)
        return (
            [place for place, kind in enumerate(classes) if kind == NOUN],
            [place for place, kind in enumerate(classes) if kind == VERB],
        )

    @abstractmethod
    def predict(self, tokens: Sequence[str]) -> list[Clause]:
        """A clause for each verb, with the words that have each role towards it."""

    def _role_name(self, role: int) -> str:
        return _ROLE_NAMES.get(self.role_letters[role], self.role_letters[role])


@dataclass(frozen=True, kw_only=True)
class Labeller(BaseLabeller):
    """The thesis's reservoir and its readout.

    Attributes:
        verbs: how many verbs the role model has outputs for.
        weights: (1 + units, outputs).
    """

    model: str
    numbers_all_words: bool
    verbs: int
    reservoir: Reservoir
    weights: Floats

    def room(self) -> tuple[float, float]:
        if self.model == "classifier":
            return super().room()
        return self.weights.shape[1] // (self.verbs * len(self.role_letters)), self.verbs

    def nouns_and_verbs(self, tokens: Sequence[str]) -> tuple[list[int], list[int]]:
        """Where all words are numbered, all count as nouns."""
        nouns, verbs = super().nouns_and_verbs(tokens)
        if self.numbers_all_words:
            return sorted(nouns + verbs), []
        return nouns, verbs

    def predict(self, tokens: Sequence[str]) -> list[Clause]:
        nouns, verbs = self.nouns_and_verbs(tokens)
        inputs = self.vectors.unit_rows(self.symbols(tokens))
        if self.model == "classifier":
            links = []
            for number, verb in enumerate(verbs):
                paired = np.hstack([inputs, np.tile(inputs[1 + verb], (len(inputs), 1))])
                labels = self._outputs(paired)[1:-1].argmax(axis=1) - FIRST_ROLE
                links += [(place, number, role) for place, role in enumerate(labels) if role >= 0]
        else:
            decoded = np.argwhere(decode_roles(self._role_outputs(inputs)[-1])[: len(nouns)])
            links = [(nouns[noun], verb, role) for noun, verb, role in decoded]
        clauses: list[Clause] = [{"verb": tokens[verb]} for verb in verbs]
        if self.numbers_all_words:
            clauses = [{} for _ in range(self.verbs)]
        for place, verb, role in links:
            if verb < len(clauses):
                clauses[verb].setdefault(self._role_name(role), []).append(tokens[place])
        return [clause for clause in clauses if clause]

    def trace(self, tokens: Sequence[str]) -> dict[str, Any]:
        """The role model's outputs at each step, in the form that `TracePlot` draws."""
        nouns, verbs = self.nouns_and_verbs(tokens)
        outputs = self._role_outputs(self.vectors.unit_rows(self.symbols(tokens)))
        decoded = decode_roles(outputs[-1])
        named, others = {}, []
        for noun, verb, role in np.ndindex(decoded.shape):
            series = outputs[:, noun, verb, role].round(2).tolist()
            if decoded[noun, verb, role] and noun < len(nouns):
                action = tokens[verbs[verb]] if verb < len(verbs) else f"action {verb + 1}"
                name = f"N{noun + 1} {tokens[nouns[noun]]}: {self._role_name(role)} of {action}"
                named[name] = series
            else:
                others.append(series)
        return {"steps": [START, *tokens, END], "named": named, "others": others}

    def _outputs(self, inputs: Floats) -> Floats:
        chain = build_tree(np.arange(len(inputs))[None])
        return self.reservoir.features(chain, inputs) @ self.weights

    def _role_outputs(self, inputs: Floats) -> Floats:
        return self._outputs(inputs).reshape(len(inputs), -1, self.verbs, len(self.role_letters))


@dataclass(frozen=True, kw_only=True)
class PairLabeller(BaseLabeller):
    """It has room for any number of nouns and verbs, since one readout serves every pair."""

    reservoirs: TwoWayReservoir
    readout: KernelReadout

    def predict(self, tokens: Sequence[str]) -> list[Clause]:
        nouns, verbs = self.nouns_and_verbs(tokens)
        inputs = self.vectors.unit_rows(self.symbols(tokens))
        noun_at, verb_at = (1 + np.array([places], dtype=int) for places in (nouns, verbs))
        pairs = self.reservoirs.pairs(np.arange(len(inputs))[None], inputs, noun_at, verb_at)
        clauses: list[Clause] = [{"verb": tokens[verb]} for verb in verbs]
        for pair, role in np.argwhere(decode_roles(self.readout.outputs(pairs.states))):
            clause, noun = clauses[pairs.verb[pair]], tokens[nouns[pairs.noun[pair]]]
            clause.setdefault(self._role_name(role), []).append(noun)
        return clauses
