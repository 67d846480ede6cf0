"""What a command is about to run, as a job and `--dry-run` print it."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from papertune.console import count_of
from papertune.search.configuration import Configuration, Records
from papertune.search.plan import Plan, make_plan, without_failures
from papertune.search.selection.finalists import finalist_trials
from papertune.search.strategies import strategy_of
from papertune.spec.flags.resources import Shares
from papertune.spec.spaces.axes import show_values
from papertune.spec.spaces.params import matches
from papertune.store.labels import seed_noun
from papertune.store.manifest import Manifest


def outline_lines(
    manifest: Manifest,
    records: Records,
    folder: Path | None,
    families: Sequence[str],
    shares: Shares | None,
) -> list[str]:
    """The lines, the job's notes last.

    Args:
        folder: None under --debug.
        shares: None for a cluster that has not been asked what it has.
    """
    own = replace(manifest, evaluate={name: manifest.evaluate[name] for name in families})
    fresh = make_plan(replace(own, suggested=()), {})
    lines = [manifest.title]
    if manifest.search:
        lines += _search_lines(manifest, fresh)
    else:
        lines.append(f"{len(fresh.trials)} trials")
        lines += [f"  {name}: {count_of(len(f), 'setting')}" for name, f in fresh.families.items()]
    if schedule := manifest.schedule:
        rungs = ", ".join(map(str, schedule.rungs)) if schedule.stops_early else ""
        stopping = (
            f"{schedule.rule} compares trials after {rungs}"
            if rungs
            else "no trial is stopped early"
        )
        lines.append(f"Epochs: {schedule.epochs}; {stopping}")
    lines.append(f"Concurrency: {_concurrency(shares) if shares else 'what the cluster allows'}")
    if manifest.search:
        lines += strategy_of(manifest).notes(manifest, shares.concurrency if shares else 1)
    lines.append(f"Run folder: {folder or 'none; --debug keeps nothing'}")
    if records:
        now = make_plan(own, without_failures(records))
        done = sum(record is not None for _, record in now.trials.values())
        lines[-1] += f" ({done} done, {now.waiting} waiting)"
        if now.waiting and (seconds := _seconds_left(now, records)):
            left = timedelta(seconds=max(1, round(seconds / (shares.concurrency if shares else 1))))
            alone = "" if shares else " for one worker"
            lines.append(f"Time left: about {left}{alone}, at the pace of the trials recorded")
    return [*lines, *manifest.notes]


def _concurrency(shares: Shares) -> str:
    gpus = f" and {shares.gpus:g} GPU" if shares.gpus else ""
    return f"{shares.concurrency} at a time, {shares.cpus:g} CPU{gpus} each"


def _search_lines(manifest: Manifest, fresh: Plan) -> list[str]:
    stages = Counter(stage for stage, _ in fresh.trials.values())
    evaluated = stages.pop("evaluate", 0)
    suggested = sum(group.unsuggested for group in fresh.groups) * manifest.seeds
    strategy = strategy_of(manifest)
    first = f"{count_of(stages.total() + suggested, 'trial')} {strategy.first_stage}"
    lines = [f"{first}, {count_of(manifest.seeds, seed_noun(manifest))} each"]
    axes = manifest.space.axes
    for name, axis in axes.items():
        if all(any(matches({p: v}, {p: w}) for v in axes[p].values) for p, w in axis.when.items()):
            lines.append(f"  {name}: {show_values(axis, as_range=strategy.draws)}")
    lines += [f"  constraint: {text}" for text in manifest.space.constraints]
    if len(fresh.groups) > 1:
        lines.append(f"Groups: {', '.join(group.name for group in fresh.groups)}")
    confirming = len(fresh.groups) * manifest.confirm
    for_finalists = len(fresh.groups) * finalist_trials(manifest)
    expected = sum(group.expected for group in fresh.groups)
    refining = expected - confirming - suggested - for_finalists
    to_confirm = f"{confirming} to confirm"
    if manifest.pareto:
        to_confirm = f"{manifest.confirm} to confirm each point of the front"
    to_choose = f"up to {for_finalists} for the finalists"
    if manifest.finishes_finalists and manifest.schedule and manifest.schedule.stops_early:
        to_choose += " once the close rivals that were stopped are finished"
    later = [
        f"about {refining} to refine" if refining else "",
        to_choose if for_finalists else "",
        to_confirm if confirming else "",
        f"{evaluated} to evaluate" if evaluated else "",
    ]
    return [*lines, *([f"Then {', '.join(filter(None, later))}"] if any(later) else [])]


def _seconds_left(plan: Plan, records: Records) -> float:
    """Each group and family at its own pace; one with nothing recorded, at the whole folder's."""
    times = [record.seconds for record in records.values() if record.status != "failed"]
    mean = statistics.fmean(times) if times else 0

    def left(configs: Sequence[Configuration], unlisted: int) -> float:
        own = [record.seconds for config in configs for record in config.finished]
        waiting = unlisted + sum(len(config.missing_seeds) for config in configs)
        return waiting * (statistics.fmean(own) if own else mean)

    groups = sum(left(group.all_configs, group.expected) for group in plan.groups)
    return groups + sum(left(family, 0) for family in plan.families.values())
