"""What the report says about the windows themselves."""

import numpy as np

from analysis.conll_tables import shapes_table, smote_table
from analysis.entity_scores import entities
from data_prep.balance import CHUNK, balanced
from data_prep.ragged import Ints
from data_prep.tagged.windows import Windows
from papertune import Facts
from tune_jobs.objectives.conll.data import CONLL_2003, ConllDataset
from tune_jobs.objectives.study import StudyData


def data_facts(data: StudyData[ConllDataset]) -> list[Facts]:
    return [_sizes(data), _effect_of_smote(data.dataset)]


def _sizes(data: StudyData[ConllDataset]) -> Facts:
    """The sentences, tokens and entities of each part."""
    corpus = data.dataset.corpus
    sizes = {}
    for name, sentences in corpus.parts.items():
        token_count = sum(len(sentence.words) for sentence in sentences)
        entity_count = sum(len(entities(sentence.tags)) for sentence in sentences)
        sizes[name] = [len(sentences), token_count, entity_count]
    return shapes_table(
        sizes,
        dimensions=data.dataset.vectors.values.shape[1],
        tags=len(corpus.tags),
        is_conll_2003=data.benchmark == CONLL_2003,
    )


def _effect_of_smote(dataset: ConllDataset) -> Facts:
    """The tokens of each tag: in the training set, in one chunk, and in that chunk after SMOTE."""
    tags = dataset.corpus.tags
    labels = dataset.labels("train")
    generator = np.random.default_rng(0)
    chunk = generator.permutation(len(labels))[:CHUNK]
    windows = Windows.of(dataset.corpus.parts["train"], dataset.vectors, 1, False)
    _, oversampled = balanced(windows.features(chunk), labels[chunk], "smote", generator)

    def count_by_tag(some_labels: Ints) -> list[int]:
        return [int(count) for count in np.bincount(some_labels, minlength=len(tags))]

    return smote_table(
        tags, count_by_tag(labels), count_by_tag(labels[chunk]), count_by_tag(oversampled)
    )
