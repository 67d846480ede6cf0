"""The meter of a verse, from a network with a convolutional front that reads each half."""

from tune_jobs.objectives.meter.best.data import load
from tune_jobs.objectives.meter.best.objective import objective
from tune_jobs.objectives.meter.best.predict import predict
from tune_jobs.objectives.meter.predict import save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
