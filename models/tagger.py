"""The multi-channel BiLSTM-CRF of Lin, Xu, Luo and Zhu (2017).

A token is its word vector, an encoding of its characters and embeddings of its syntax. A BiLSTM
and a tanh layer turn these into a score for each IOB2 tag, and a CRF scores whole sequences.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Ints
from models.crf import Iob2Crf
from models.layers import dropout, glorot_linear, on_device_of
from models.recurrent import Recurrent

DROPOUT = 0.5
HIDDEN = 100
SYNTAX_DIM = 5
FILTERS = 30


@dataclass(frozen=True)
class PostBatch:
    """A batch, one post after another.

    Attributes:
        lengths: (posts,) in tokens.
        words: (tokens,) rows of the word vectors.
        syntax: (tokens, channels).
        spelling: (tokens,) which of the batch's distinct spellings each token has.
        characters: those spellings, one after another.
        spelling_lengths: (spellings,) in characters.
    """

    lengths: Ints
    words: Ints
    syntax: Ints
    spelling: Ints
    characters: Ints
    spelling_lengths: Ints


class Tagger(nn.Module):
    """Posts to tags.

    Args:
        tuned_words: (words, word_dim), the initial vectors that training changes.
        fixed_words: (words, word_dim), the rows after those, which it does not.
        characters: reads the spellings, if that channel is used.
        syntax_sizes: the number of values of each syntactic channel in use.
        tags: O, then B- and I- of each type.
    """

    fixed_words: Tensor

    def __init__(
        self,
        tuned_words: Tensor,
        fixed_words: Tensor,
        characters: "CharacterLstm | CharacterCnn | None",
        syntax_sizes: Sequence[int],
        tags: Sequence[str],
    ) -> None:
        super().__init__()
        self.tuned_words = nn.Parameter(tuned_words)
        self.register_buffer("fixed_words", fixed_words, persistent=False)
        self.characters = characters
        self.syntax = nn.ModuleList(_embedding(size, SYNTAX_DIM) for size in syntax_sizes)
        width = tuned_words.shape[1] + SYNTAX_DIM * len(syntax_sizes)
        width += characters.width if characters else 0
        self.recurrent = Recurrent("bilstm", width, HIDDEN, orthogonal=False)
        self.scores = nn.Sequential(
            glorot_linear(2 * HIDDEN, HIDDEN), nn.Tanh(), glorot_linear(HIDDEN, len(tags))
        )
        self.crf = Iob2Crf(tags)

    def loss(self, posts: PostBatch, tags: Ints) -> Tensor:
        """The mean negative log-likelihood of a post's tags."""
        return self.crf.loss(self._emissions(posts), posts.lengths, tags)

    def decode(self, posts: PostBatch, entity_bonus: float = 0) -> list[list[int]]:
        """Each post's best valid tags, where each entity adds `entity_bonus` to the score."""
        return self.crf.best_tags(self._emissions(posts), posts.lengths, entity_bonus)

    def _emissions(self, posts: PostBatch) -> Tensor:
        """The score of each tag for each token, (tokens, tags)."""
        channels = [self._word_vectors(on_device_of(self, posts.words))]
        if self.characters:
            spellings = self.characters(posts.characters, posts.spelling_lengths)
            channels.append(spellings.index_select(0, on_device_of(self, posts.spelling)))
        syntax = on_device_of(self, posts.syntax)
        channels += [embedding(syntax[:, at]) for at, embedding in enumerate(self.syntax)]
        tokens = dropout(torch.cat(channels, dim=1), DROPOUT, self.training)
        scores: Tensor = self.scores(self.recurrent(tokens, posts.lengths))
        return scores

    def _word_vectors(self, words: Tensor) -> Tensor:
        tuned = len(self.tuned_words)
        vectors = self.tuned_words.index_select(0, words.clamp(max=tuned - 1))
        if not len(self.fixed_words):
            return vectors
        fixed = self.fixed_words[(words - tuned).clamp(min=0)]
        return torch.where(words[:, None] < tuned, vectors, fixed)


class CharacterLstm(nn.Module):
    """The final states of a BiLSTM, whose two directions share `hidden` between them."""

    def __init__(self, characters: int, dim: int, hidden: int) -> None:
        super().__init__()
        self.embedding = _embedding(characters, dim)
        self.recurrent = Recurrent("bilstm", dim, hidden // 2, orthogonal=False)
        self.width = self.recurrent.width

    def forward(self, characters: Ints, lengths: Ints) -> Tensor:
        outputs = self.recurrent(self.embedding(on_device_of(self, characters)), lengths)
        return self.recurrent.final_states(outputs, lengths)


class CharacterCnn(nn.Module):
    """Filters three characters wide, with zeros beyond a word's ends, and max-pooled."""

    width = FILTERS

    def __init__(self, characters: int, dim: int) -> None:
        super().__init__()
        self.embedding = _embedding(characters, dim)
        self.filters = glorot_linear(3 * dim, FILTERS)

    def forward(self, characters: Ints, lengths: Ints) -> Tensor:
        steps = self.embedding(on_device_of(self, characters))
        word = on_device_of(self, np.repeat(np.arange(len(lengths)), lengths))[:, None]
        together, edge = word[1:] == word[:-1], torch.zeros_like(steps[:1])
        before = torch.cat([edge, steps[:-1] * together])
        after = torch.cat([steps[1:] * together, edge])
        responses = self.filters(torch.cat([before, steps, after], dim=1))
        pooled: Tensor = steps.new_zeros(len(lengths), FILTERS)
        owners = word.expand(-1, FILTERS)
        return pooled.scatter_reduce(0, owners, responses, "amax", include_self=False)


def uniform_vectors(count: int, dim: int, generator: torch.Generator | None = None) -> Tensor:
    """The paper's rule for what has no pretrained vector: uniform within ±sqrt(3 / dim)."""
    bound = math.sqrt(3 / dim)
    return torch.empty(count, dim).uniform_(-bound, bound, generator=generator)


def _embedding(count: int, dim: int) -> nn.Embedding:
    embedding: nn.Embedding = nn.Embedding.from_pretrained(uniform_vectors(count, dim), False)
    return embedding
