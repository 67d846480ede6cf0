"""XGBoost at its default output. Arguments: the rate, and a file for its own history."""

import json
import sys
from pathlib import Path

import numpy as np
import xgboost

inputs = np.random.default_rng(0).normal(size=(400, 4))
train, valid = (xgboost.DMatrix(part, part.sum(1)) for part in (inputs[:300], inputs[300:]))
history = {}
parts = [(train, "train"), (valid, "valid")]
xgboost.train({"eta": float(sys.argv[1])}, train, 4, evals=parts, evals_result=history)
Path(sys.argv[2]).write_text(json.dumps(history["valid"]["rmse"]))
