"""What the report says about the windows themselves."""

import numpy as np

from analysis.conll_tables import shapes_table, smote_table
from analysis.entity_scores import entities
from data_prep.balance import CHUNK, balanced
from data_prep.tagged.windows import Windows
from papertune import Facts
from tune_jobs.objectives.conll.material import News


def data_facts(news: News) -> list[Facts]:
    corpus, vectors = news.material.corpus, news.material.vectors
    sizes = {
        name: [len(part), sum(len(s.words) for s in part), sum(len(entities(s.tags)) for s in part)]
        for name, part in corpus.parts.items()
    }
    shapes = shapes_table(
        sizes,
        dimensions=vectors.values.shape[1],
        tags=len(corpus.tags),
        is_conll_2003=news.is_conll_2003,
    )
    labels, generator = news.material.labels("train"), np.random.default_rng(0)
    chunk = generator.permutation(len(labels))[:CHUNK]
    features = Windows.of(corpus.parts["train"], vectors, 1, False).features(chunk)
    _, after = balanced(features, labels[chunk], "smote", generator)
    counts = [
        np.bincount(some, minlength=len(corpus.tags)).tolist()
        for some in (labels, labels[chunk], after)
    ]
    return [shapes, smote_table(corpus.tags, *counts)]
