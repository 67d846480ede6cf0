"""Keras at its default output. Arguments: the rate, and a file for its own history."""

import json
import os
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"

import keras
import numpy as np

keras.utils.set_random_seed(0)
inputs = np.random.default_rng(0).normal(size=(192, 4))
model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(float(sys.argv[1])), "mse", metrics=["mae"])
fitted = model.fit(inputs, inputs.sum(1), epochs=4, validation_split=0.25)
Path(sys.argv[2]).write_text(json.dumps(fitted.history["val_loss"]))
print("Test loss:", model.evaluate(inputs[:40], inputs[:40].sum(1))[0])
