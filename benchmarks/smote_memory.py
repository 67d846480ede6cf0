"""The peak memory of an epoch of SMOTE over all of CoNLL-2003, on generated 300-d vectors.

python -m benchmarks.smote_memory
"""

import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from data_prep.tagged.sentence import lowered
from data_prep.tagged.windows import for_windows
from data_prep.vectors.table import Vectors
from papertune import Trial
from search_spaces.conll import space
from tune_jobs.objectives.conll.data import Options, load
from tune_jobs.objectives.conll.paper import objective


def main():
    torch.set_num_threads(1)
    dataset = load(Options()).dataset
    words = {*map(lowered, dataset.corpus.words()), *(f"spare{n}" for n in range(50_000))}
    values = np.random.default_rng(0).standard_normal((len(words), 300), np.float32)
    dataset = replace(dataset, vectors=for_windows(Vectors(tuple(sorted(words)), values)))
    params, start = next(space(None).grid()) | {"balance": "smote"}, time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        objective(Trial(params=params, data=dataset, checkpoint_dir=Path(folder)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"900 features: peak {peak:.2f} GB, an epoch in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
