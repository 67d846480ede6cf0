"""LightGBM, logging each round. Arguments: the rate, and a file for its own history."""

import json
import sys
from pathlib import Path

import lightgbm
import numpy as np

inputs = np.random.default_rng(0).normal(size=(400, 4))
parts = [lightgbm.Dataset(part, part.sum(1)) for part in (inputs[:300], inputs[300:])]
history = {}
callbacks = [lightgbm.log_evaluation(), lightgbm.record_evaluation(history)]
settings = {"objective": "regression", "learning_rate": float(sys.argv[1])}
lightgbm.train(settings, parts[0], 4, valid_sets=parts, callbacks=callbacks)
Path(sys.argv[2]).write_text(json.dumps(history["valid_1"]["l2"]))
