"""What a command is about to run, as a job and `--dry-run` print it."""

import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from papertune.console import count_of
from papertune.search.configuration import Configuration
from papertune.search.live.budget import purse_for
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.plan import Plan
from papertune.search.schedulers.builtin import BUILT_IN
from papertune.search.schedulers.folds import FIRST_FOLDS
from papertune.search.selection.finalists import finalist_trials
from papertune.search.strategies import strategy_of
from papertune.spec.flags.resources import Shares
from papertune.spec.job import Job
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.axes import show_values
from papertune.spec.spaces.params import matches
from papertune.store.changes.continuing import Continuation
from papertune.store.folder import Folder
from papertune.store.labels import seed_noun
from papertune.store.manifest import Manifest
from papertune.store.sharing import Verdict, read_packing


def outline_lines(
    job: Job, start: Continuation, folder: Path | None, shares: Shares | None
) -> list[str]:
    """The lines, the job's notes last.

    Args:
        folder: None under --debug.
        shares: None for a cluster that has not been asked what it has.
    """
    manifest = start.manifest
    own = replace(manifest, evaluate={name: manifest.evaluate[name] for name in job.evaluate})
    queue = TrialQueue(job, Ledger(Continuation(own, {}).contents))
    fresh = queue.plan_at_start
    lines = [manifest.title]
    if manifest.search:
        lines += _search_lines(manifest, fresh, sum(s.expected for s in queue.searches))
    else:
        lines.append(f"{len(fresh.trials)} trials")
        lines += [f"  {name}: {count_of(len(f), 'setting')}" for name, f in fresh.families.items()]
    if manifest.folds:
        lines.append(f"Folds: {manifest.folds}, a trial each; {_dropping(manifest)}")
    if schedule := manifest.schedule:
        final = f", and {manifest.final_epochs} after the search" if manifest.final_epochs else ""
        lines.append(f"Epochs: {schedule.epochs}{final}; {_stopping(schedule)}")
    packing = read_packing(Folder(folder).sharing) if folder and start.records else None
    allowed = concurrency_text(shares, packing.verdict if packing else None) if shares else None
    lines.append(f"Concurrency: {allowed or 'what the cluster allows'}")
    if limits := _limits(manifest):
        lines.append(f"The search ends {' or '.join(limits)}")
    if manifest.search and not manifest.is_open_ended:
        lines += strategy_of(manifest).notes(manifest, shares.concurrency if shares else 1)
    lines.append(f"Run folder: {folder or 'none; --debug keeps nothing'}")
    if start.records:
        queue = TrialQueue(job, Ledger(replace(start.contents, manifest=own)))
        waiting = queue.plan_at_start.waiting
        lines[-1] += f" ({queue.reused} done, {waiting} waiting)"
        if queue.remaining and (seconds := _seconds_left(queue)):
            workers = shares.concurrency if shares else 1
            at_most = purse_for(queue.ledger, time.monotonic(), workers).longest_wait()
            left = timedelta(seconds=max(1, round(min(seconds / workers, at_most))))
            alone = "" if shares else " for one worker"
            lines.append(f"Time left: about {left}{alone}, at the pace of the trials recorded")
    return [*lines, *manifest.notes]


def _limits(manifest: Manifest) -> list[str]:
    budget, target, patience = manifest.budget, manifest.target, manifest.patience
    limits = [
        f"within the budget, {budget.text}, with its winner confirmed" if budget else "",
        f"at a score of {target:g}" if target is not None else "",
        f"after {count_of(patience, 'configuration')} without a gain" if patience else "",
    ]
    return list(filter(None, limits))


def _stopping(schedule: Schedule) -> str:
    if schedule.stops_early and schedule.scheduler not in BUILT_IN:
        return f"{schedule.rule} decides which trials go on"
    if schedule.rungs:
        return f"{schedule.rule} compares trials after {', '.join(map(str, schedule.rungs))}"
    return "no trial is stopped early"


def _dropping(manifest: Manifest) -> str:
    if manifest.drops:
        return f"a poor configuration may be dropped after {FIRST_FOLDS} or more"
    return "no configuration is dropped"


def concurrency_text(shares: Shares, measured: Verdict | None = None) -> str:
    at_a_time = f"{shares.concurrency} at a time, {shares.cpus:g} CPU"
    if not shares.gpus:
        return f"{at_a_time} each{'; there is no GPU to share' if shares.is_auto else ''}"
    if not shares.is_auto:
        return f"{at_a_time} and {shares.gpus:g} GPU each"
    found = "starting from a whole card"
    if measured:
        found = f"so far 1/{measured.on_a_card}, for {measured.gain:.1f} times the trials an hour"
    return f"up to {at_a_time} each. The share of a GPU is measured: {found}"


def _search_lines(manifest: Manifest, fresh: Plan, expected: int) -> list[str]:
    stages = Counter(stage for stage, _ in fresh.trials.values())
    evaluated = stages.pop("evaluate", 0)
    suggested = sum(group.unsuggested for group in fresh.groups) * manifest.trials_each
    strategy = strategy_of(manifest)
    count = count_of(stages.total() + suggested, "trial")
    count = f"Up to {count}" if manifest.drops else count
    first = f"{'Trials' if manifest.is_open_ended else count} {strategy.first_stage}"
    lines = [f"{first}, {count_of(manifest.seeds, seed_noun(manifest))} each"]
    axes = manifest.space.axes
    for name, axis in axes.items():
        if all(any(matches({p: v}, {p: w}) for v in axes[p].values) for p, w in axis.when.items()):
            lines.append(f"  {name}: {show_values(axis, as_range=strategy.draws)}")
    lines += [f"  constraint: {text}" for text in manifest.space.constraints]
    if len(fresh.groups) > 1:
        lines.append(f"Groups: {', '.join(group.name for group in fresh.groups)}")
    confirming = len(fresh.groups) * manifest.trials_for(manifest.confirm)
    for_finalists = len(fresh.groups) * finalist_trials(manifest)
    refining = 0 if manifest.draws else expected - confirming - for_finalists
    to_confirm = f"{confirming} to confirm"
    if manifest.pareto:
        to_confirm = f"{manifest.trials_for(manifest.confirm)} to confirm each point of the front"
    to_choose = f"up to {for_finalists} for the finalists"
    if manifest.schedule and manifest.schedule.stops_early:
        to_choose += " once the close rivals that were stopped are finished"
    later = [
        f"about {refining} to refine" if refining else "",
        to_choose if for_finalists else "",
        to_confirm if confirming else "",
        f"{evaluated} to evaluate" if evaluated else "",
    ]
    return [*lines, *([f"Then {', '.join(filter(None, later))}"] if any(later) else [])]


def _seconds_left(queue: TrialQueue) -> float:
    """Each group and family at its own pace; one with nothing recorded, at the whole folder's."""
    times = [record.seconds for record in queue.ledger.records.values()]
    mean = statistics.fmean(times) if times else 0

    def left(configs: Sequence[Configuration], unlisted: int) -> float:
        own = [record.seconds for config in configs for record in config.finished]
        waiting = unlisted + sum(len(config.missing) for config in configs)
        return waiting * (statistics.fmean(own) if own else mean)

    groups = sum(left(search.group.all_configs, search.expected) for search in queue.searches)
    return groups + sum(left(family, 0) for family in queue.plan_at_start.families.values())
