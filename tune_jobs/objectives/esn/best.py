"""One trial: a two-way reservoir with a kernel readout, cross-validated.

A search cross-validates on three quarters of the sentences, always the same ones, and never sees
the rest. A trial that may test also cross-validates on the whole corpus, as the thesis does, and
scores the held-back quarter by itself too.
"""

from dataclasses import dataclass

import numpy as np

from analysis.role_scores import role_counts, role_errors
from data_prep.roles.corpus import RoleCorpus
from data_prep.roles.labels import lexicon
from data_prep.splits import sample, shuffled_folds
from data_prep.vectors.table import Vectors
from models.arrays import PAD, Floats, Ints
from models.esn.kernel import KernelReadout, held_out_outputs
from models.esn.pairs import Pairs, TwoWayReservoir
from models.esn.tasks import decode_roles
from papertune import InputError, Trial
from tune_jobs.objectives.esn.data import EsnDataset
from tune_jobs.objectives.esn.labeller import PairLabeller
from tune_jobs.objectives.esn.paper import (
    Params,
    diverging_if_ill_conditioned,
    random_reservoir,
    random_stream,
    require_word_classes,
)

MOST_PAIRS = 10_000
"""Of a noun and a verb, in the whole corpus. The kernel between so many takes 800 MB."""


@dataclass(frozen=True)
class _Network:
    """A trial's reservoirs, with the corpus and vectors as they read them."""

    corpus: RoleCorpus
    vectors: Vectors
    reservoirs: TwoWayReservoir

    def read(self, sentences: Ints) -> tuple[Pairs, Floats]:
        """The pairs of these sentences, and their targets (pairs, roles) at ±1."""
        corpus = self.corpus.select(sentences)
        _, nouns, verbs, _ = corpus.roles.shape
        inputs = self.vectors.unit_rows(corpus.vocabulary)
        noun_at, verb_at = corpus.noun_at[:, :nouns], corpus.verb_at[:, :verbs]
        pairs = self.reservoirs.pairs(corpus.words, inputs, noun_at, verb_at)
        return pairs, 2.0 * corpus.roles[pairs.sentence, pairs.noun, pairs.verb] - 1


def searched_sentences(corpus: RoleCorpus) -> Ints:
    return sample(len(corpus), len(corpus) * 3 // 4)


def objective(trial: Trial) -> dict[str, float]:
    network = _network(trial)
    searched, everything = searched_sentences(network.corpus), np.arange(len(network.corpus))
    scores = _errors("val_", _cross_validate(trial, network, searched))
    if trial.may_test:
        counts = _cross_validate(trial, network, everything)
        scores |= _errors("", counts)
        scores |= _errors("test_", np.delete(counts, searched, axis=0))
    return scores


def fit_labeller(trial: Trial) -> PairLabeller:
    """The trial's reservoirs, with a readout learnt from the whole corpus."""
    network, params = _network(trial), trial.params
    pairs, targets = network.read(np.arange(len(network.corpus)))
    readout = KernelReadout.fit(pairs.states, targets, gamma=params["gamma"], ridge=params["ridge"])
    return PairLabeller(
        localist=params["words"] == "localist",
        role_letters=network.corpus.role_letters,
        lexicon=lexicon(trial.data.corpus),
        vectors=network.vectors,
        reservoirs=network.reservoirs,
        readout=readout,
    )


def check(params: Params, corpus: RoleCorpus, name: str) -> None:
    """Refuse a corpus that this model cannot take, or that has too few sentences for the folds."""
    require_word_classes(corpus, name, "--recipe best needs")
    pairs = ((corpus.noun_at != PAD).sum(axis=1) * (corpus.verb_at != PAD).sum(axis=1)).sum()
    if pairs > MOST_PAIRS:
        raise InputError(
            f"--recipe best takes at most {MOST_PAIRS:,} pairs of a noun and a verb, and {name} "
            f"has {pairs:,}. Try --limit {int(0.9 * len(corpus) * MOST_PAIRS / pairs)}"
        )
    searched = len(searched_sentences(corpus))
    if searched < params["folds"]:
        raise InputError(
            f"folds={params['folds']} needs more sentences than the {searched} that the search "
            f"takes from the {len(corpus)} of {name}"
        )


def _network(trial: Trial) -> _Network:
    dataset: EsnDataset = trial.data
    if trial.params["words"] == "localist":
        dataset = dataset.localist()
    inputs = dataset.vectors.values.shape[1]
    forward = random_reservoir(trial.params, inputs, seed=2 * trial.seed)
    backward = random_reservoir(trial.params, inputs, seed=2 * trial.seed + 1)
    return _Network(dataset.corpus, dataset.vectors, TwoWayReservoir(forward, backward))


def _cross_validate(trial: Trial, network: _Network, sentences: Ints) -> Floats:
    """The `role_counts` of each of these sentences, from a readout that did not learn its fold."""
    params = trial.params
    pairs, targets = network.read(sentences)
    fold_of = shuffled_folds(len(sentences), params["folds"], random_stream(trial, "folds"))
    with diverging_if_ill_conditioned():
        outputs = held_out_outputs(
            pairs.states,
            targets,
            fold_of[pairs.sentence],
            gamma=params["gamma"],
            ridge=params["ridge"],
        )
    true = network.corpus.roles[sentences]
    decoded = np.zeros_like(true)
    decoded[pairs.sentence, pairs.noun, pairs.verb] = decode_roles(outputs)
    return role_counts(true, decoded)


def _errors(prefix: str, counts: Floats) -> dict[str, float]:
    return {prefix + name: float(error) for name, error in role_errors(counts.sum(axis=0)).items()}
