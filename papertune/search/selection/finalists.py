"""`--finalists`: more validation seeds for a search's leaders, before one of them is chosen."""

from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.selection.rivals import rivals_of
from papertune.spec.seeds import FIRST_LONG_SEED, finalist_seeds
from papertune.store.decisions import Finalists
from papertune.store.manifest import Manifest


def rival_to_finish(group: Group, count: int) -> Configuration | None:
    """The next stopped configuration that must train to its end.

    That is one which, at the epoch that it reached, was close enough to the leader to be among the
    `count` finalists. They are finished one at a time, since each result may put the next out of
    the running.
    """
    if not count or not group.ranking:
        return None
    rivals = rivals_of(group.ranking[0], group.configs, group.metric)
    closest = sorted(rivals, key=lambda rival: abs(rival.lead))[: count - 1]
    return next((rival.config for rival in closest if rival.epoch), None)


def finalists_of(group: Group, manifest: Manifest) -> Finalists | None:
    """The leaders, each on the search's seeds and the further ones. One alone needs no more."""
    leaders = [config.params for config in group.ranking[: manifest.finalists]]
    if len(leaders) < 2:
        return None
    return Finalists(
        group=group.params,
        configs=leaders,
        seeds=len(finalist_seeds(manifest.seeds)),
        first_seed=FIRST_LONG_SEED if manifest.final_epochs else 0,
        reason=f"the best {len(leaders)} by {group.metric.name}",
    )


def finalist_trials(manifest: Manifest) -> int:
    """How many the stage adds to one group."""
    reused = 0 if manifest.final_epochs else manifest.seeds
    return manifest.finalists * manifest.trials_for(len(finalist_seeds(manifest.seeds)) - reused)
