"""What a reader must know before any score."""

from collections import Counter

from papertune.console import count_of
from papertune.report.snapshot import Snapshot
from papertune.search.group import Group
from papertune.spec.spaces.params import Params, key_of, show_all
from papertune.store.models import origin_of


def notices(snapshot: Snapshot) -> list[str]:
    """Each may have several lines."""
    return list(filter(None, [_failures(snapshot), *cautions(snapshot)]))


def cautions(snapshot: Snapshot) -> list[str]:
    """The notices that a program could not tell from the trials' statuses."""
    outdated = [outdated_model(snapshot, group) for group in snapshot.plan.groups]
    return [*_remarks(snapshot), *filter(None, outdated)]


def _failures(snapshot: Snapshot) -> str:
    records = [record for _, record in snapshot.plan.trials.values() if record]
    causes = Counter(record.cause for record in records if record.status == "failed")
    if not causes:
        return ""
    which = "The cause" if len(causes) == 1 else f"The commonest of {len(causes)} causes"
    return (
        f"{causes.total()} of {count_of(len(records), 'trial')} failed; the same command tries "
        f"them again. {which}: {causes.most_common(1)[0][0]}"
    )


def outdated_model(snapshot: Snapshot, group: Group) -> str:
    """Empty unless best/ holds the model of another configuration than the group's leader.

    A command that extends a run, and ends before its new winner is saved, leaves it so.
    """
    saved = _saved_configuration(snapshot, group)
    if not group.ranking or saved is None or key_of(saved) == key_of(group.ranking[0].params):
        return ""
    leader = group.searched_in(group.ranking[0])
    earlier = {name: value for name, value in saved.items() if name in leader} or saved
    place = snapshot.folder.best(group.name).relative_to(snapshot.folder.path).as_posix()
    return (
        f"{place} holds the model of an earlier winner, {show_all(earlier)}, and not that of "
        f"{show_all(leader)}, which leads now. Run the command again to finish the search and "
        "save its winner."
    )


def _saved_configuration(snapshot: Snapshot, group: Group) -> Params | None:
    trial_id = origin_of(snapshot.folder, group.name).get("trial_id")
    return next((r.params for r in snapshot.records.values() if r.trial_id == trial_id), None)


def _remarks(snapshot: Snapshot) -> list[str]:
    """Of those that begin with the same line, one stands for all: each quotes its own trial."""
    by_first_line: dict[str, str] = {}
    for _, record in snapshot.plan.trials.values():
        for remark in record.remarks if record else ():
            by_first_line.setdefault(remark.partition("\n")[0], remark)
    return list(by_first_line.values())
