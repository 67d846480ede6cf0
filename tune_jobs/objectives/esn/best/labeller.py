"""A trained two-way network that says who did what to whom in new sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.esn.kernel import KernelReadout
from models.esn.pairs import TwoWayReservoir
from models.esn.tasks import decode_roles
from tune_jobs.objectives.esn.labeller import BaseLabeller, Clause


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
