"""The state of a dialogue after each turn, from a GRU."""

from tune_jobs.objectives.dstc.data import load
from tune_jobs.objectives.dstc.objective import objective
from tune_jobs.objectives.dstc.predict import predict, save
from tune_jobs.objectives.study import Study

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
