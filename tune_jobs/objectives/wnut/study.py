"""Named entities in social media posts, from a multi-channel BiLSTM-CRF."""

from tune_jobs.objectives.study import Study
from tune_jobs.objectives.wnut.data import load
from tune_jobs.objectives.wnut.objective import objective
from tune_jobs.objectives.wnut.predict import predict, save

STUDY = Study(load=load, objective=objective, save=save, predict=predict)
