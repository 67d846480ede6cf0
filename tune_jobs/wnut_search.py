"""Search the multi-channel BiLSTM-CRF's sizes and learning method with Optuna."""

import sys
from dataclasses import dataclass

import papertune
from analysis.wnut_tables import search_table, team_table
from search_spaces.wnut import EPOCHS, METRICS, PAPER, papers_choice, space
from tune_jobs.objectives.encoder_tagging.options import EncoderOptions
from tune_jobs.objectives.wnut import data as wnut
from tune_jobs.objectives.wnut.best.job import best_job


@dataclass(frozen=True, kw_only=True)
class Options(wnut.Options, EncoderOptions):
    """The flags of both recipes."""


def make_job(options: Options) -> papertune.Job:
    """Search the sizes, optimizer and learning rate of Lin et al.'s tagger, from their choice.

    --data is a folder of train, dev and test column files (default: wnut17). --vectors is a file
    or gensim:NAME; the paper has gensim:glove-twitter-100. --recipe best searches a tagger on a
    pretrained --encoder instead.
    """
    if options.recipe == "best":
        return best_job(options)
    from tune_jobs.objectives.wnut.study import STUDY

    data = STUDY.load(options)
    dataset = data.dataset
    is_wnut_17 = data.benchmark == wnut.WNUT_17
    teams = [team_table(wnut.submission_scores(options))] if is_wnut_17 else []
    return papertune.Job(
        name="wnut_search",
        version="1",
        title=f"Multi-channel BiLSTM-CRF search: {data.name}",
        data=dataset,
        data_name=data.name,
        inputs=data.provenance.inputs,
        notes=data.provenance.notes,
        space=space(dataset.has_syntax),
        search="optuna",
        start_with=[PAPER],
        objective=STUDY.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate={"paper": papers_choice(dataset.training_sets, dataset.has_syntax)},
        exhibits=[search_table(is_wnut_17), *teams],
        check=lambda params: wnut.check(params, dataset),
        save_model=STUDY.save,
        shared=["."],
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
