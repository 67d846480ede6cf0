"""How the models of an `esn-grid --recipe best` run label the sentences of other corpora.

python -m benchmarks.esn_outside RUN

Each sentence goes through `predict` as plain text, and is right if all of its roles are.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import papertune
from data_prep.catalog import locate
from data_prep.errors import DataError
from data_prep.roles.reader import read_corpus
from tune_jobs.objectives.esn.data import CORPUS_FILES
from tune_jobs.objectives.esn.predict import label_file, load_best_model

ROLES = {"A": "agent", "O": "object", "R": "recipient"}


def true_roles(corpus, row):
    tokens = corpus.tokens(row)
    return {
        (
            tokens[corpus.verb_at[row, verb]],
            ROLES[corpus.role_letters[role]],
            tokens[corpus.noun_at[row, noun]],
        )
        for noun, verb, role in np.argwhere(corpus.roles[row])
    }


def verdict(labeller, corpus, row, file):
    file.write_text(" ".join(corpus.tokens(row)[1:-1]))
    try:
        [result] = label_file(labeller, file)
    except DataError:
        return "refused"
    said = {
        (clause["verb"], role, noun)
        for clause in result["prediction"]
        for role in ROLES.values()
        for noun in clause.get(role, ())
    }
    return "right" if said == true_roles(corpus, row) else "wrong"


def main(run):
    def read(name):
        return read_corpus(locate(name, CORPUS_FILES))

    corpora = {
        "experiment 1's 26 of corpus-45": read("corpus-45").select(np.arange(15, 41)),
        "200 of corpus-90582": read("corpus-90582").sample(200, np.random.default_rng(0)),
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sentence.txt")
        for group in ("word2vec", "localist"):
            labeller = load_best_model(papertune.open_run(run).model_folder(group))
            for name, corpus in corpora.items():
                rows = range(len(corpus))
                print(group, name, dict(Counter(verdict(labeller, corpus, r, file) for r in rows)))


if __name__ == "__main__":
    main(sys.argv[1])
