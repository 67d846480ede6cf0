"""The state of a dialogue after each turn, from a network that scores candidate values."""

from tune_jobs.objectives.dstc.best.data import load
from tune_jobs.objectives.dstc.best.objective import objective
from tune_jobs.objectives.dstc.best.predict import predict, save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
