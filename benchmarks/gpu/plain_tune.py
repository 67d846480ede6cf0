"""The meter grid as one would write it for Tune alone: torch's own layers, and a plain loop."""

import logging
import tempfile
import time

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from data_prep.splits import TRAIN, VALIDATION
from data_prep.verses.languages import LANGUAGES
from models.meter import DROPOUT, class_weights
from papertune.runner.environment import environment


class Network(nn.Module):
    def __init__(self, encoding, classes, cell, layers, size):
        super().__init__()
        self.register_buffer("encoding", torch.tensor(encoding))
        self.directions = 2 if cell.startswith("bi") else 1
        self.lstm = nn.LSTM(
            encoding.shape[1], size, layers, dropout=DROPOUT, bidirectional=self.directions == 2
        )
        self.output = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(self.directions * size, classes))

    def forward(self, verses):
        packed = pack_sequence(verses, enforce_sorted=False).to(self.encoding.device)
        final = self.lstm(packed._replace(data=self.encoding[packed.data]))[1][0]
        return self.output(torch.cat(list(final[-self.directions :]), dim=1))


def train(config, verses, epochs):
    from ray import tune

    started, cell = time.time(), config["cell"]
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def read(part):
        rows = verses.rows(part, cell["trimming"])
        ragged = verses.read(rows, cell["diacritics"])
        symbols = torch.tensor(ragged.values, dtype=torch.long).split(ragged.lengths.tolist())
        return symbols, torch.tensor(verses.labels[rows], dtype=torch.long)

    (inputs, labels), (held_inputs, held_labels) = read(TRAIN), read(VALIDATION)
    encoding = LANGUAGES[verses.language].encoding(cell["encoding"], cell["diacritics"])
    classes = len(verses.classes)
    model = Network(encoding, classes, cell["cell"], cell["layers"], cell["size"]).to(device)
    weights = torch.tensor(class_weights(np.bincount(labels, minlength=classes)), device=device)
    loss = nn.CrossEntropyLoss(weights if cell["weighting"] else None)
    optimizer = torch.optim.Adam(model.parameters(), lr=cell["learning_rate"])
    for _ in range(epochs):
        model.train()
        for batch in torch.randperm(len(labels)).split(cell["batch_size"]):
            optimizer.zero_grad()
            loss(
                model([inputs[row] for row in batch.tolist()]), labels[batch].to(device)
            ).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        model.eval()
        with torch.no_grad():
            answers = [model(held_inputs[at : at + 256]) for at in range(0, len(held_inputs), 256)]
        accuracy = (torch.cat(answers).argmax(1).cpu() == held_labels).float().mean().item()
        tune.report({"accuracy": accuracy, "started": started, "ended": time.time()})


def spans_in_plain_tune(cells, verses, epochs, share, seconds):
    """When each trial that finished in time began and ended. Workers are reused, as ours are."""
    from ray import tune

    logging.getLogger("ray").setLevel(logging.CRITICAL)
    with environment({"RAY_AIR_NEW_OUTPUT": "0"}), tempfile.TemporaryDirectory() as folder:
        analysis = tune.run(
            tune.with_parameters(train, verses=verses, epochs=epochs),
            config={"cell": tune.grid_search(cells)},
            resources_per_trial={"cpu": 1, "gpu": share},
            reuse_actors=True,
            time_budget_s=seconds,
            storage_path=folder,
            verbose=0,
        )
    results = [trial.last_result for trial in analysis.trials]
    return [(r["started"], r["ended"]) for r in results if r.get("training_iteration") == epochs]
