"""Is a winner's lead more than noise?"""

import math
import statistics
from dataclasses import dataclass

from papertune.console import count_of
from papertune.report.findings.marks import Ranking, rank_finalists, rank_leaders
from papertune.report.snapshot import Snapshot
from papertune.report.wording import show_gap
from papertune.search.configuration import ranked
from papertune.search.group import Group
from papertune.search.selection.rivals import Rival, rivals_of
from papertune.spec.spaces.params import key_of, show_all
from papertune.store.labels import seed_noun

_DEVIATIONS = 2
_MOST_SUGGESTED = 5


@dataclass(frozen=True)
class Noise:
    """What chance does to one group's scores.

    Attributes:
        verdict: the short answer.
        reasons: the sentences that support it.
        close: the rivals that had one seed, and that chance alone may have put behind.
        advice: how to tell those from the winner; empty if there is no need, or no way.
    """

    verdict: str
    reasons: list[str]
    close: list[Rival]
    advice: str = ""


def by_chance(group: Group) -> float:
    """The greatest gap between two trainings that is put down to chance; 0 if it is unknown."""
    return _DEVIATIONS * _gap_sd(group)


def noise_in(snapshot: Snapshot, group: Group) -> Noise:
    """By a test, where the winner was chosen on several seeds; otherwise by the fresh seeds' SD."""
    rivals = rivals_of(group.ranking[0], group.configs, group.metric) if group.ranking else []
    if not rivals:
        return Noise("Nothing to compare", ["No other configuration has a score."], [])
    finalists = ranked(group.finalists, group.metric) if group.winner else []
    if len(finalists) > 1:
        chosen = {key_of(config.params) for config in group.finalists}
        others = [rival for rival in rivals if key_of(rival.config.params) not in chosen]
        runner_up = rivals_of(finalists[0], finalists, group.metric)[0]
        ranking = rank_finalists(snapshot, group)
        return _tested(snapshot, group, ranking, runner_up, _close(snapshot, group, others))
    completed = [rival for rival in rivals if rival.epoch is None]
    if snapshot.manifest.seeds > 1 and completed:
        ranking = rank_leaders(snapshot, group)
        return _tested(snapshot, group, ranking, completed[0], _close(snapshot, group, rivals))
    return _guessed(snapshot, group, rivals)


def _tested(
    snapshot: Snapshot, group: Group, ranking: Ranking, runner_up: Rival, close: list[Rival]
) -> Noise:
    """By the ranking that the table has, so that the two agree."""
    reasons = [_lead_over(runner_up, group)]
    if not runner_up.lead:
        verdict = "It shares first place"
    elif "unknown" in ranking.verdicts:
        verdict = "Unknown"
        reasons.append(f"Measuring the noise needs {seed_noun(snapshot.manifest)}s that differ.")
    else:
        verdict = "Not shown" if "tie" in ranking.marks or close else "Yes"
        outcome = "cannot tell them apart" if "tie" in ranking.marks else "tells them apart"
        reasons.append(f"A one-sided test, at 5% divided by the number compared, {outcome}.")
    if close:
        outside = "Outside the finalists" if group.finalists else "On one seed"
        reasons.append(f"{outside}, {within_noise(close)}.")
    return Noise(verdict, reasons, close)


def _guessed(snapshot: Snapshot, group: Group, rivals: list[Rival]) -> Noise:
    nearest, close = rivals[0], _close(snapshot, group, rivals)
    reasons, noun = [_lead_over(nearest, group)], seed_noun(snapshot.manifest)
    if sd := _gap_sd(group):
        verdict = f"Its lead is {'within' if close else 'beyond'} {_DEVIATIONS} SD"
        reasons.append(
            f"By its fresh {noun}s, the gap between two trainings has an SD of "
            f"{show_gap(sd, group.metric)}. That is a guide, and no test."
        )
    else:
        verdict = "Unknown"
        reasons.append(f"Measuring the noise needs fresh {noun}s whose scores differ.")
    if nearest.lead <= 0:
        verdict = "Not shown" if nearest.epoch else "It shares first place"
    advice = ""
    if close and not group.finalists and not group.objectives:
        stopped = sum(rival.epoch is not None for rival in close)
        of_them = f", {stopped} of which stopped early" if stopped else ""
        advice = (
            f"One {noun} cannot tell the best {len(close) + 1} configurations apart{of_them}. Run "
            f"the command again with --finalists {min(len(close) + 1, _MOST_SUGGESTED)} to choose "
            f"on more {noun}s."
        )
    return Noise(verdict, reasons, close, advice)


def within_noise(close: list[Rival]) -> str:
    """A clause on the rivals that chance alone may have put behind."""
    stopped = sum(rival.epoch is not None for rival in close)
    early = f" ({stopped} stopped early, and compared at the epoch reached)" if stopped else ""
    return f"{count_of(len(close), 'configuration')}{early} came within the noise of the winner"


def _close(snapshot: Snapshot, group: Group, rivals: list[Rival]) -> list[Rival]:
    """Of those with one seed, as one that was stopped always has."""
    chance, has_one = by_chance(group), snapshot.manifest.seeds == 1
    single = [rival for rival in rivals if has_one or rival.epoch is not None]
    return [rival for rival in single if chance and rival.lead <= chance]


def _gap_sd(group: Group) -> float:
    """Of the difference of two trainings, from those of the winner's fresh seeds that completed."""
    seeds = group.confirmation.seed_by_seed() if group.confirmation else []
    scores = [stat.mean for seed in seeds if (stat := seed.stat(group.metric.name))]
    return math.sqrt(2) * statistics.stdev(scores) if len(scores) > 1 else 0


def _lead_over(rival: Rival, group: Group) -> str:
    gap = show_gap(abs(rival.lead), group.metric)
    if rival.epoch is None:
        if not rival.lead:
            return "The runner-up has the same validation score."
        return f"On validation it leads the runner-up by {gap}."
    name = show_all(group.searched_in(rival.config))
    if rival.lead > 0:
        standing = f"leads the runner-up, {name}, by {gap}"
    else:
        standing = f"trailed {name} by {gap}" if rival.lead else f"was level with {name}"
    return f"On validation it {standing} at epoch {rival.epoch}, where that trial was stopped."
