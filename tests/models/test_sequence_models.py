from itertools import product

import numpy as np
import pytest
import torch

from data_prep.tagged.sentence import to_iob2
from models.tagger import CharacterCnn, CharacterLstm, PostBatch, Tagger, uniform_vectors
from models.tracker import Tracker
from models.window import LOSSES

TAGS = ["O", "B-x", "I-x", "B-y", "I-y"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def posts(*sentences):
    words = np.concatenate(sentences)
    spellings = [[word] * (1 + word % 3) for word in range(9)]
    lengths = [np.array(list(map(len, each))) for each in (sentences, spellings)]
    return PostBatch(
        lengths[0], words, words[:, None], words, np.concatenate(spellings), lengths[1]
    )


def tagger(characters=None):
    return Tagger(uniform_vectors(5, 4), uniform_vectors(4, 4), characters, [9], TAGS).eval()


def test_all_the_probability_is_on_valid_sequences_and_decoding_finds_the_best():
    model, post = tagger(), posts([1, 7, 3])
    with torch.no_grad():
        chance = {
            tags: float((-model.loss(post, np.array(tags))).exp())
            for tags in product(range(5), repeat=3)
        }
    valid = {tags for tags in chance if to_iob2(names := [TAGS[t] for t in tags]) == names}
    assert {tags for tags, p in chance.items() if p} == valid
    assert sum(chance.values()) == pytest.approx(1, abs=1e-5)
    assert model.decode(post) == [list(max(chance, key=chance.get))]


def test_no_score_and_no_training_makes_it_emit_an_invalid_sequence():
    model, batch = tagger(), posts([1, 2, 3], [4], [5, 6])
    optimizer = torch.optim.Adam(model.parameters(), lr=10)
    for _ in range(3):
        model.loss(batch, np.array([1, 2, 0, 3, 0, 1])).backward()
        optimizer.step()
    with torch.no_grad():
        model.scores[-1].bias[2] = 1e6
    assert model.decode(batch) == [[1, 2, 2], [1], [1, 2]]


@pytest.mark.parametrize("encoder", [lambda: CharacterLstm(9, 3, 6), lambda: CharacterCnn(9, 3)])
def test_a_posts_likelihood_does_not_depend_on_its_batch(encoder):
    model, sentences = tagger(encoder()), [[1, 2, 8, 4], [5], [6, 0]]
    alone = [model.loss(posts(s), np.zeros(len(s), int)).item() for s in sentences]
    together = model.loss(posts(*sentences), np.zeros(7, int)).item()
    assert together == pytest.approx(np.mean(alone), rel=1e-5)


def test_the_character_cnn_is_a_padded_convolution():
    cnn, words = CharacterCnn(9, 4), [[1, 2, 3, 4], [5], [6, 7]]
    kernel = cnn.filters.weight.view(30, 3, 4).transpose(1, 2)
    expected = [
        torch.conv1d(cnn.embedding(torch.tensor(word)).T, kernel, padding=1).amax(1)
        for word in words
    ]
    ours = cnn(np.concatenate(words), np.array([4, 1, 2]))
    torch.testing.assert_close(ours, torch.stack(expected))


@pytest.mark.parametrize("history", [False, True])
def test_a_turn_never_depends_on_later_turns_and_on_earlier_only_with_history(history):
    model = Tracker(20, 4, 6, [3, 2], history).eval()

    def logits(*turns):
        dialogues = [[9, 9], [8], *turns]
        lengths, counts = np.array(list(map(len, dialogues))), np.array([2, len(turns)])
        return torch.cat(model(np.concatenate(dialogues), lengths, counts), dim=1)[2:]

    whole = logits([1, 2], [3, 4, 5], [6])
    torch.testing.assert_close(logits([1, 2], [3, 4, 5], [7, 7, 7], [8])[:2], whole[:2])
    torch.testing.assert_close(logits([1, 2]), whole[:1])
    assert torch.allclose(logits([11], [3, 4, 5])[1], whole[1], atol=1e-6) != history


def test_the_losses_match_their_formulas():
    scores, labels = torch.tensor([[2.0, 1.5, -1.0]]), torch.tensor([1])
    values = scores[0].numpy()
    p, each = np.exp(values[1]) / np.exp(values).sum(), 1 / (1 + np.exp(-values))
    assert {name: float(loss(scores, labels)) for name, loss in LOSSES.items()} == pytest.approx(
        {
            "cross_entropy": -np.log(p),
            "sigmoid": -np.log((1 - each[0]) * each[1] * (1 - each[2])),
            "max_margin": (1 + 2.0 - 1.5) / 3,
            "focal": -((1 - p) ** 2) * np.log(p),
        },
        rel=1e-5,
    )
