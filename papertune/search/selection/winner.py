"""Who wins a search that has ended."""

from papertune.search.configuration import ranked
from papertune.search.group import Group
from papertune.spec.spaces.params import key_of
from papertune.store.decisions import Winner


def winner_of(group: Group) -> Winner:
    """The best mean; among finalists, that on their further seeds too.

    A finalist that diverged or failed on a further seed has no mean, so it loses to the others.
    Of two that tie on the selecting metric, the one on the front leads.
    """
    front = [config.params for config in group.front]
    on_front = set(map(key_of, front))
    candidates = sorted(group.ranking, key=lambda config: key_of(config.params) not in on_front)
    podium = ranked(group.finalists, group.metric) or ranked(candidates, group.metric)[:1]
    among = "finalists" if podium and podium[0].stage == "finalist" else "completed configurations"
    return Winner(
        group=group.params,
        podium=[config.params for config in podium],
        front=front,
        reason=f"the best {group.metric.name} of the {among}" if podium else "none completed",
    )
