"""Labels per word, derived from a corpus's labels per noun and verb."""

import numpy as np
from scipy import optimize, sparse

from data_prep.roles.corpus import END, PAD, START, Ints, RoleCorpus
from data_prep.roles.english import FUNCTION, FUNCTION_WORDS, NOUN, VERB

NO_ROLE, PREDICATE, FIRST_ROLE = 0, 1, 2


def token_labels(corpus: RoleCorpus) -> Ints:
    """(sentences, verbs, steps): NO_ROLE, PREDICATE, or FIRST_ROLE plus the role's number."""
    shape = len(corpus), corpus.verb_at.shape[1], corpus.words.shape[1]
    labels = np.full(shape, NO_ROLE, dtype=np.int8)
    sentence, verb = np.nonzero(corpus.verb_at != PAD)
    labels[sentence, verb, corpus.verb_at[sentence, verb]] = PREDICATE
    sentence, noun, verb, role = np.nonzero(corpus.roles)
    labels[sentence, verb, corpus.noun_at[sentence, noun]] = FIRST_ROLE + role
    return labels


def lexicon(corpus: RoleCorpus) -> dict[str, str]:
    """The usual class of each word of the corpus, for finding the nouns of new sentences."""
    if corpus.numbers_all_words:
        return _numbered_words(corpus)
    words = corpus.words[corpus.verb_at[:, 0] != PAD]
    total = np.bincount(words[words != PAD], minlength=len(corpus.vocabulary))

    def count(steps: Ints) -> Ints:
        found = np.take_along_axis(corpus.words, steps, axis=1)[steps != PAD]
        return np.bincount(found, minlength=len(total))

    nouns, verbs = count(corpus.noun_at), count(corpus.verb_at)
    usual = np.argmax([nouns, verbs, total - nouns - verbs], axis=0)
    return {
        word: (NOUN, VERB, FUNCTION)[kind]
        for word, kind, seen in zip(corpus.vocabulary, usual, total, strict=True)
        if seen
    }


def _numbered_words(corpus: RoleCorpus) -> dict[str, str]:
    """Which words the labels count, where the file does not say.

    Each sentence's highest label number is the count of such words in it. These equations are
    solved by least squares, with a weak pull towards the English function words.
    """
    sentence, step = np.nonzero(corpus.words != PAD)
    shape = len(corpus), len(corpus.vocabulary)
    counts = sparse.coo_array((np.ones(len(step)), (sentence, corpus.words[sentence, step])), shape)
    labelled = corpus.roles.sum(axis=(2, 3)) > 0
    highest = labelled.shape[1] - labelled[:, ::-1].argmax(axis=1)
    expected = np.array([word not in {START, END, *FUNCTION_WORDS} for word in corpus.vocabulary])
    pull = 0.1
    counted = optimize.lsq_linear(
        sparse.vstack([counts, pull * sparse.eye_array(shape[1])]),
        np.concatenate([highest, pull * expected]),
        bounds=(0, 1),
    ).x
    return {
        word: NOUN if share > 0.5 else FUNCTION
        for word, share in zip(corpus.vocabulary, counted, strict=True)
    }
