"""Named entities, from a window of word vectors around each token."""

from tune_jobs.objectives.conll.data import load
from tune_jobs.objectives.conll.objective import objective
from tune_jobs.objectives.conll.predict import predict, save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
