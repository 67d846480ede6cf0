"""What early stopping saved, or what ASHA would have saved in a run that went without it."""

from statistics import fmean

from papertune.report.findings.group import GroupFindings
from papertune.report.findings.run import Findings
from papertune.report.findings.stopping import stopping_rule
from papertune.report.tables.sheet import Column, Entry, Sheet, key, plain
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.spec.schedule import Schedule


def stopping_sheets(findings: Findings) -> list[Sheet]:
    schedule, groups = findings.snapshot.manifest.schedule, findings.groups
    if not schedule or not groups or findings.snapshot.manifest.pareto:
        return []
    if schedule.stops_early:
        return [_savings(findings, schedule)]
    return [_replayed(found, schedule) for found in groups if found.replays()]


def _savings(findings: Findings, schedule: Schedule) -> Sheet:
    savings = [found.savings for found in findings.groups]
    columns = [
        key("group", (found.group.name for found in findings.groups)),
        plain("trials", (each.trials for each in savings)),
        plain("stopped", (each.stopped for each in savings)),
        plain("epochs run", (each.epochs for each in savings)),
        plain("without stopping", (each.epochs + each.spared for each in savings)),
        (Column("saved (%)"), [_percent(s.spared / max(1, s.epochs + s.spared)) for s in savings]),
        plain("seconds saved", (round(each.seconds) for each in savings)),
    ]
    notes = [
        f"{stopping_rule(schedule, schedule.rungs)} A whole training has {schedule.epochs} "
        "epochs. The seconds are estimated from the pace of the epochs, "
        "without the trials' start-up.",
        *findings.snapshot.manifest.notes,
    ]
    return Sheet.of(columns, "asha", f"What {schedule.rule} saved", notes)


def _replayed(found: GroupFindings, schedule: Schedule) -> Sheet:
    group, rows = found.group, []
    metric, best = group.metric, group.score(group.ranking[0])
    for grace, (own, *others) in found.replays().items():
        lost = fmean(abs(each.best.mean * metric.scale - best) for each in others)
        rows.append(
            [
                Entry.plain(grace),
                _percent(own.used),
                Entry.plain("yes" if own.winner_survives else "no"),
                Entry.measured(own.best, metric),
                _percent(fmean(each.used for each in others)),
                _percent(fmean(each.winner_survives for each in others)),
                Entry.number(lost, metric.percent),
            ]
        )
    once = ["epochs used (%)", "winner survives", metric_heading(metric)]
    shuffled = ["epochs used (%)", "winner survives (%)", "score lost"]
    columns = [
        Column("grace", is_key=True),
        *(Column(label, "in this run's order") for label in once),
        *(Column(label, f"mean of {len(others)} random orders") for label in shuffled),
    ]
    note = (
        "ASHA's rule, applied to the first seed's full curves, one trial after another. This "
        f"run's grace period would be {schedule.grace}."
    )
    name, title, notes = found.labels("asha-replay", "ASHA replayed", [note, SEARCH_NOTE])
    return Sheet(name, title, columns, rows, notes)


def _percent(share: float) -> Entry:
    return Entry(f"{100 * share:.0f}", round(100 * share, 2))
