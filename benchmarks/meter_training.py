"""The meter objective beside a plain PyTorch loop on shuffled batches padded to the longest verse.

python -m benchmarks.meter_training speed
python -m benchmarks.meter_training arabic|english EPOCHS SEEDS
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from data_prep.splits import TRAIN, VALIDATION
from data_prep.verses.languages import LANGUAGES
from papertune import Trial
from tune_jobs.objectives.meter.data import Options, load
from tune_jobs.objectives.meter.paper import objective

USUAL = {"encoding": "one-hot", "batch_size": 64, "learning_rate": 0.003, "pooling": "last"}


class Plain(nn.Module):
    """The same network and initialisation, from torch's stock parts."""

    def __init__(self, inputs, classes, cell, layers, size):
        super().__init__()
        kind = nn.LSTM if cell == "bilstm" else nn.GRU
        self.rnn = kind(inputs, size, layers, batch_first=True, dropout=0.2, bidirectional=True)
        self.output = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * size, classes))
        for name, weights in self.rnn.named_parameters():
            for number, gate in enumerate(weights.data.split(size)):
                if "bias" in name:
                    gate.fill_(number == 1 and "ih" in name)
                else:
                    (nn.init.orthogonal_ if "hh" in name else nn.init.xavier_uniform_)(gate)

    def forward(self, inputs, lengths):
        forward, backward = self.rnn(inputs)[0].chunk(2, dim=2)
        return self.output(torch.cat([forward[range(len(inputs)), lengths - 1], backward[:, 0]], 1))


def plain(verses, params, epochs, seed, longest):
    """The validation accuracy after each epoch."""
    torch.manual_seed(seed)
    table = torch.tensor(LANGUAGES[verses.language].encoding("one-hot", False))
    table = torch.cat([table, torch.zeros(1, table.shape[1])])
    read = verses.read(np.arange(len(verses)), False)
    padded = np.full((len(verses), longest), len(table) - 1)
    padded[np.arange(longest) < read.lengths[:, None]] = read.values
    symbols, lengths, labels = (
        torch.tensor(x).long() for x in (padded, read.lengths, verses.labels)
    )
    shape = [params[name] for name in ("cell", "layers", "size")]
    model = Plain(table.shape[1], len(verses.classes), *shape)
    optimizer = torch.optim.Adam(model.parameters(), params["learning_rate"])
    training, validation = (torch.tensor(verses.rows(part, False)) for part in (TRAIN, VALIDATION))
    accuracies = []
    for _ in range(epochs):
        model.train()
        for rows in training[torch.randperm(len(training))].split(params["batch_size"]):
            optimizer.zero_grad()
            logits = model(table[symbols[rows]], lengths[rows])
            nn.functional.cross_entropy(logits, labels[rows]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        model.eval()
        with torch.no_grad():
            answers = [
                model(table[symbols[r]], lengths[r]).argmax(1) for r in validation.split(256)
            ]
        accuracies.append(float((torch.cat(answers) == labels[validation]).float().mean()))
    return accuracies


def ours(verses, params, epochs, seed, longest):
    torch.manual_seed(seed)
    accuracies = []
    with tempfile.TemporaryDirectory() as folder:
        objective(
            Trial(
                params=params,
                seed=seed,
                data=verses,
                epochs=epochs,
                checkpoint_dir=Path(folder),
                on_report=lambda _, metrics: accuracies.append(metrics["val_accuracy"]),
            )
        )
    return accuracies


def longest_of(verses):
    return int(verses.read(np.arange(len(verses)), False).lengths.max())


def speed():
    """One epoch with its validation, on a sample of MetRec, padded as the whole set would be."""
    longest, sample = longest_of(load(Options()).dataset), load(Options(limit=3000)).dataset
    for cell in ("bilstm", "bigru"):
        params, times = USUAL | {"cell": cell, "layers": 4, "size": 50}, {ours: [], plain: []}
        for loop in [ours, plain] * 2:
            start = time.perf_counter()
            loop(sample, params, 1, 0, longest)
            times[loop].append(time.perf_counter() - start)
        fast, slow = (len(sample.rows(TRAIN, False)) / min(times[loop]) for loop in (ours, plain))
        print(f"{cell} 4 × 50: {fast:.0f} verses/s, plain {slow:.0f}, {fast / slow:.2f} times")


def learning(language, epochs, seeds):
    verses, params = (
        load(Options(language=language)).dataset,
        {"cell": "bilstm", "layers": 2, "size": 32},
    )
    for seed in range(seeds):
        for loop in (ours, plain):
            curve = loop(verses, USUAL | params, epochs, seed, longest_of(verses))
            print(f"{language}, seed {seed}, {loop.__name__}:", *(f"{100 * x:.1f}" for x in curve))


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        speed() if sys.argv[1] == "speed" else learning(sys.argv[1], *map(int, sys.argv[2:]))
