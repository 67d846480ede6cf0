"""What became of a winner's fresh seeds, and which epochs its scores and its model are from."""

from collections.abc import Iterable

from papertune.report.snapshot import Snapshot
from papertune.report.wording import listed, metric_heading, tally
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.metrics import Metric, format_together
from papertune.spec.reading import whole_if_it_is
from papertune.spec.spaces.space import RESERVED_NAMES

_YET_TO_END = {"not_run": "did not run yet", "unfinished": "did not run every fold yet"}


def confirmed(group: Group) -> Configuration | None:
    """The winner on its fresh seeds, if all of them completed."""
    confirmation = group.confirmation
    return confirmation if confirmation and confirmation.status == "completed" else None


def held_out(snapshot: Snapshot, group: Group) -> list[Metric]:
    """The test scores: metrics that only the confirming trials gave, the declared ones first."""
    if not group.confirmation:
        return []
    searched = [record for config in group.configs for record in config.finished]
    seen = {name for record in searched for name in (*record.metrics, *record.extras)}
    given = [name for record in group.confirmation.finished for name in record.metrics]
    names = dict.fromkeys([*(m.name for m in snapshot.manifest.metrics if m.name in given), *given])
    return [
        snapshot.any_metric(name)
        for name in names
        if name not in seen and name not in RESERVED_NAMES
    ]


def shortfall(snapshot: Snapshot, group: Group, metric: Metric) -> str:
    """What each fresh seed came to, if some have run and not all have completed.

    There is no mean then: the seeds that survive are no fair sample.
    """
    confirmation = group.confirmation
    if not confirmation or confirmation.status in ("completed", "not_run"):
        return ""
    seeds = confirmation.seed_by_seed()
    fates = tally(_YET_TO_END.get(seed.status, seed.status) for seed in seeds)
    fresh = snapshot.seeds(len(seeds), "fresh")
    sentence = f"Of the winner's {fresh}, {listed(fates)}, so there is no mean."
    scores = [stat.mean * metric.scale for seed in seeds if (stat := seed.stat(metric.name))]
    if not scores:
        return sentence
    values = listed(format_together(scores, metric.percent))
    return f"{sentence} What completed has {metric_heading(metric)} {values}."


def mixed_epochs(snapshot: Snapshot, group: Group) -> str:
    """Which epoch each is from, if the winner's scores and its model are not all of one."""
    model = group.model_trial
    if not model:
        return ""
    trials = config.finished if (config := confirmed(group)) else [model]
    trials = [record for record in trials if record.best_epoch is not None]
    by = "trial" if snapshot.manifest.folds else "seed"
    later = [
        name
        for record in trials
        for name, epoch in record.other_epochs.items()
        if epoch != record.best_epoch
    ]
    others = []
    for name in dict.fromkeys(later):
        epochs = _epochs((r.other_epochs.get(name, r.best_epoch) for r in trials), by)
        others.append(f"{snapshot.any_metric(name).heading} came after {epochs}")
    if model.best_epoch is not None and model.checkpoint_epoch not in (None, model.best_epoch):
        saved = _epochs([model.checkpoint_epoch], by)
        others.append(f"the saved model was last written after {saved}")
    if not others:
        return ""
    best = _epochs((record.best_epoch for record in trials), by)
    return (
        f"The best {group.metric.heading} is that of {best}, but {listed(others)}, so they may "
        "be of different models."
    )


def _epochs(of_each: Iterable[float | None], by: str) -> str:
    epochs = [whole_if_it_is(epoch) for epoch in of_each if epoch is not None]
    return f"epoch {epochs[0]}" if len(set(epochs)) == 1 else f"epochs {listed(epochs)} (by {by})"
