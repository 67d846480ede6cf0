"""Search the multi-channel BiLSTM-CRF's sizes and learning method with Optuna."""

import sys
from dataclasses import dataclass

import papertune
from analysis.wnut_tables import best_table, search_table, team_table
from search_spaces.wnut import (
    BEST,
    BEST_EPOCHS,
    BEST_SPACE,
    EPOCHS,
    METRICS,
    PAPER,
    papers_choice,
    space,
)
from tune_jobs.objectives.registry import study_of
from tune_jobs.objectives.tagging.data import EncoderOptions
from tune_jobs.objectives.tagging.job import encoder_job
from tune_jobs.objectives.wnut import data as wnut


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
        return encoder_job(
            "wnut_search",
            options,
            space=BEST_SPACE,
            start=BEST,
            metrics=METRICS,
            epochs=BEST_EPOCHS,
            table=best_table,
        )
    study = study_of("wnut_search")
    data = study.load(options)
    dataset = data.dataset
    is_wnut_17 = data.benchmark == wnut.WNUT_17
    teams = [team_table(wnut.submission_scores(options))] if is_wnut_17 else []
    return data.job(
        name="wnut_search",
        version="1",
        title=f"Multi-channel BiLSTM-CRF search: {data.name}",
        space=space(dataset.has_syntax),
        search="optuna",
        start_with=[PAPER],
        objective=study.objective,
        metrics=METRICS,
        epochs=EPOCHS,
        confirm=3,
        gpus_per_trial=0.25,
        evaluate={"paper": papers_choice(dataset.training_sets, dataset.has_syntax)},
        exhibits=[search_table(is_wnut_17), *teams],
        check=lambda params: wnut.check(params, dataset),
        save_model=study.save,
    )


if __name__ == "__main__":
    sys.exit(papertune.main(make_job, Options))
