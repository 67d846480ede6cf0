"""Named entities, from a tagger on a frozen pretrained encoder."""

from tune_jobs.objectives.conll.data import read_corpus
from tune_jobs.objectives.encoder_tagging.data import EncoderDataset, with_encoder
from tune_jobs.objectives.encoder_tagging.objective import objective
from tune_jobs.objectives.encoder_tagging.options import EncoderOptions
from tune_jobs.objectives.encoder_tagging.predict import predict, save
from tune_jobs.objectives.study import Study, StudyData


def load(options: EncoderOptions) -> StudyData[EncoderDataset]:
    return with_encoder(read_corpus(options), options)


STUDY = Study(load=load, objective=objective, save=save, predict=predict)
