"""Loading verses, with the marks between their halves among the inputs."""

import numpy as np

from data_prep.verses.collection import Verses
from data_prep.verses.halves import UNMARKED
from data_prep.verses.languages import LANGUAGES
from papertune import Input
from tune_jobs.objectives.meter import data as paper
from tune_jobs.objectives.study import StudyData


def load(options: paper.Options) -> StudyData[Verses]:
    data = paper.load(options)
    if LANGUAGES[options.language].has_halves:
        cuts, inputs = data.dataset.cuts, data.provenance.inputs
        marked = f"{np.count_nonzero(cuts != UNMARKED):,} verses have a mark between their halves"
        inputs["halves"] = Input.of(inputs["verses"].source, cuts.tobytes(), marked)
    return data
