"""A Hydra program that logs as Hydra sets it up. Overrides: rate=, and history= for a file."""

import json
import logging
from pathlib import Path

import hydra


@hydra.main(version_base=None, config_path=".", config_name="with_hydra")
def train(config):
    weight, history = 0.0, []
    for epoch in range(4):
        weight += config.rate * (1 - weight)
        history.append((1.1 - weight) ** 2)
        logging.info("Epoch %d: train loss %.4f, val loss %s", epoch, 1 - weight, history[-1])
    Path(config.history).write_text(json.dumps(history))


train()
