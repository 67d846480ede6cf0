"""Who did what to whom, from an echo state network that reads word vectors."""

from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.objective import objective
from tune_jobs.objectives.esn.predict import predict, save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
