"""The meter of a verse, from a recurrent network that reads its letters."""

from tune_jobs.objectives.meter.data import load
from tune_jobs.objectives.meter.objective import objective
from tune_jobs.objectives.meter.predict import predict, save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
