"""The recurrent layers against torch's own, run on each sequence alone."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.layers import dropout
from models.meter import MeterNetwork, class_weights
from models.recurrent import Recurrent, lay_out

CELLS = ["lstm", "bilstm", "gru", "bigru"]
LENGTHS = np.array([3, 9, 1, 4, 6, 2, 2])


def stock(recurrent, inputs):
    """torch's multi-layer module, with the same weights less those of the padding flag."""
    kind = torch.nn.LSTM if recurrent.is_lstm else torch.nn.GRU
    layers = len(recurrent.layers)
    module = kind(inputs, recurrent.size, layers, bidirectional=recurrent.is_bidirectional)
    module.load_state_dict(
        {
            name.replace("l0", f"l{depth}"): value[:, :-1] if "weight_ih" in name else value
            for depth, layer in enumerate(recurrent.layers)
            for name, value in layer.state_dict().items()
        }
    )
    return module


@pytest.mark.parametrize("path", ["forward", "forward_dense"])
@pytest.mark.parametrize("cell", CELLS)
def test_outputs_states_and_gradients_are_those_of_each_sequence_alone(cell, path):
    torch.manual_seed(0)
    ours = Recurrent(cell, 5, 7, layers=2)
    for name, weights in ours.named_parameters():
        if "bias" in name:
            torch.nn.init.normal_(weights)
    theirs, steps = stock(ours, 5), torch.randn(LENGTHS.sum(), 5, requires_grad=True)
    alone = [theirs(sequence) for sequence in steps.split(LENGTHS.tolist())]
    expected, outputs = torch.cat([each for each, _ in alone]), getattr(ours, path)(steps, LENGTHS)
    torch.testing.assert_close(outputs, expected)
    states = [state[0] if ours.is_lstm else state for _, state in alone]
    last_layer = torch.stack([state.flatten()[-ours.width :] for state in states])
    torch.testing.assert_close(ours.final_states(outputs, LENGTHS), last_layer)

    wanted = torch.autograd.grad(expected.sin().sum(), [steps, *theirs.parameters()])
    found = torch.autograd.grad(outputs.sin().sum(), [steps, *ours.parameters()])
    for gradient, reference in zip(found, wanted, strict=True):
        if gradient.shape != reference.shape:
            assert gradient[:, -1].abs().max() < 1e-30
            gradient = gradient[:, :-1]
        torch.testing.assert_close(gradient, reference, atol=1e-4, rtol=1e-4)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=90))
def test_sequences_in_a_row_never_touch(lengths):
    places, duration, rows = lay_out(np.array(lengths), shares_rows=True)
    owner = np.full(duration * rows, -1)
    owner[places] = np.repeat(np.arange(len(lengths)), lengths)
    assert (owner >= 0).sum() == sum(lengths)
    before, after = owner[:-rows], owner[rows:]
    assert ((before == after) | (before < 0) | (after < 0)).all()


def test_a_shuffled_batch_is_mostly_not_padding():
    lengths = np.random.default_rng(0).integers(25, 65, 64)
    _, duration, rows = lay_out(lengths, shares_rows=True)
    assert lengths.sum() / (duration * rows) > 0.9


def test_batches_of_many_sizes_take_few_shapes():
    generator = np.random.default_rng(0)
    batches = [generator.integers(10, 27, count) for count in range(130, 200)]
    assert len({lay_out(lengths, shares_rows=True)[1:] for lengths in batches}) < 25


@pytest.mark.parametrize("pooling", ["last", "mean"])
@pytest.mark.parametrize("cell", CELLS)
def test_a_verses_prediction_does_not_depend_on_its_batch(cell, pooling):
    model = MeterNetwork(
        np.eye(6, dtype=np.float32), 3, cell=cell, layers=2, size=5, pooling=pooling
    )
    symbols = np.random.default_rng(0).integers(0, 6, LENGTHS.sum()).astype(np.uint8)
    verses = np.split(symbols, np.cumsum(LENGTHS)[:-1])
    alone = torch.cat([model.eval()(verse, np.array([len(verse)])) for verse in verses])
    torch.testing.assert_close(model(symbols, LENGTHS), alone)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(1001, 999), 0.2, training=True)
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.003)
    assert dropped.mean() == pytest.approx(1, abs=0.003)


def test_class_weights_are_the_papers_up_to_a_constant():
    sizes = np.array([100, 20, 5])
    weights = class_weights(sizes)
    assert weights / weights.sum() == pytest.approx((1 / sizes) / (1 / sizes).sum())
    assert weights @ sizes / sizes.sum() == pytest.approx(1)
