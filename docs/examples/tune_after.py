"""The trainable and the space of tune_before.py, unedited. Only the Tuner is replaced."""

import sys

from tune_before import space, trainable

from papertune import Job, Metric, from_tune, main

job = Job(
    name="sgd",
    objective=from_tune(trainable),
    space=space,
    metrics=[Metric("accuracy", "max")],
    epochs=8,
)

if __name__ == "__main__":
    sys.exit(main(job))
