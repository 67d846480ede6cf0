"""Who did what to whom, from the states of two reservoirs at each noun and each verb."""

from tune_jobs.objectives.esn.best.objective import objective
from tune_jobs.objectives.esn.best.predict import predict, save
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.study import Study

# The word2vec model scores better by learning which of the corpus's words take which role.
STUDY = Study(
    load=load,
    objective=objective,
    save=save,
    predict=predict,
    group_for_new_text="localist",
)
