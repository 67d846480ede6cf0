"""What each cell's folder holds, reduced to what a paper says of it.

No text leaves here with a secret, and none but a score's parameters with an absolute path.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from papertune.experiment.design import VARIANTS, Cell, Design, varied
from papertune.experiment.report.treatment import Treatment, treatment_of
from papertune.report.findings.run import Software, remarks_in
from papertune.report.findings.sharing import Sharing
from papertune.report.formats.appendix import space_lines
from papertune.report.paths import ShortPaths
from papertune.report.redaction import Rewrite, rewriter, secrets_among, secrets_of, short_paths_of
from papertune.report.snapshot import Snapshot
from papertune.report.wording import listed, tally
from papertune.results import read_snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import Params, key_of
from papertune.store.changes.set_aside import was_cut_short
from papertune.store.folder import Folder
from papertune.store.labels import program_command
from papertune.store.records import Record

Status = Literal["completed", "waiting", "failed", "not applicable"]


@dataclass(frozen=True)
class Score:
    """One configuration on the confirming seeds.

    Attributes:
        by_seed: empty unless every seed completed.
        params: None until they are known.
        cause: why it failed.
        trial_id: the trial whose log shows that.
        is_the_winner: a change left the method's winner as it is, so these are the method's scores.
    """

    status: Status
    by_seed: Mapping[int, float] = field(default_factory=dict)
    params: Params | None = None
    cause: str = ""
    trial_id: str = ""
    is_the_winner: bool = False

    @property
    def stat(self) -> Stat | None:
        return Stat.of(list(self.by_seed.values())) if self.by_seed else None


@dataclass(frozen=True)
class Details:
    """What a folder says of its run, for readers.

    Attributes:
        winner: its values; empty until there is one.
        varied: those of its parameters in which the search tried other values too.
        searched: how many configurations had each status.
        trials: and how many trials, those of earlier commands included.
        waiting: how many more trials are known to be needed.
        notes: the job's own, such as that its data is generated.
        remarks: what else a reader of this cell's score should know.
    """

    metric: Metric
    command: str
    space: Sequence[str]
    treatment: Treatment
    winner: Params
    varied: Sequence[str]
    searched: Counter[str]
    trials: Counter[str]
    waiting: int
    seconds: float
    software: Software
    sharing: Sharing
    notes: Sequence[str]
    remarks: Sequence[str]


@dataclass(frozen=True)
class Result:
    """One cell.

    Attributes:
        scores: one, or in a cell that follows a winner, one for each of its changes.
        changes: the cell's, as they may be shown.
        details: None without a folder that can be read.
    """

    cell: Cell
    scores: Sequence[Score]
    changes: Sequence[Params]
    details: Details | None

    @property
    def score(self) -> Score:
        return self.scores[0]

    @property
    def page(self) -> str:
        """Its own report, from the experiment's folder; empty if it has none."""
        return (self.cell.path / "report.html").as_posix() if self.details else ""

    @property
    def failure(self) -> Score | None:
        return next((score for score in self.scores if score.status == "failed"), None)

    @property
    def status(self) -> Status:
        if self.failure:
            return "failed"
        return "waiting" if any(s.status == "waiting" for s in self.scores) else "completed"


@dataclass(frozen=True)
class _Opened:
    """A cell with its folder, if it has one, and what keeps it from having any score."""

    cell: Cell
    snapshot: Snapshot | None
    problem: str

    @property
    def group(self) -> Group | None:
        groups = self.snapshot.plan.groups if self.snapshot and not self.problem else []
        return groups[0] if len(groups) == 1 else None


def read_cells(folder: Path, design: Design) -> list[Result]:
    """In the design's order. Only a method's folder and one other are in memory at a time."""
    followers: dict[tuple[str, str], list[Cell]] = {}
    for cell in design.cells:
        if cell.kind != "method":
            followers.setdefault((cell.method, cell.dataset), []).append(cell)
    results = {}
    for cell in (cell for cell in design.cells if cell.kind == "method"):
        method = _open(folder, cell)
        score = _winner_score(method)
        results[cell.path] = _result(method, [score], method)
        for other in followers.get((cell.method, cell.dataset), []):
            own = _open(folder, other)
            if other.follows_winner:
                scores = [_variant_score(own, change, method, score) for change in other.changes]
            else:
                scores = [_winner_score(own)]
            results[other.path] = _result(own, scores, method)
    return [results[cell.path] for cell in design.cells]


def _open(root: Path, cell: Cell) -> _Opened:
    folder = Folder(root / cell.path)
    try:
        has_begun = folder.manifest.exists() or was_cut_short(folder)
        return _Opened(cell, read_snapshot(folder.path) if has_begun else None, cell.problem)
    except (InputError, OSError) as error:
        cause = str(error).replace(str(folder.path), cell.path.as_posix())
        return _Opened(cell, None, cell.problem or cause)


def _winner_score(opened: _Opened) -> Score:
    snapshot, group = opened.snapshot, opened.group
    if opened.problem:
        return Score("failed", cause=opened.problem)
    if not snapshot:
        return Score("waiting")
    if not group:
        count = len(snapshot.plan.groups)
        return Score("failed", cause=f"a cell needs one winner, and its job has {count} searches")
    if group.confirmation:
        return _confirmed_score(group.confirmation, opened.cell.metric)
    if group.winner:
        return Score("failed", params=group.winner.params, cause="no seed confirms its winner")
    ended = snapshot.ended
    bad = [record for record in ended if record.status in ("failed", "diverged")]
    # A command gives up on a search whose first trials all fail.
    is_given_up = bad and all(r.status == "failed" for r in ended)
    if group.has_ended or (is_given_up and not snapshot.folder.is_in_use()):
        return _failure("no configuration completed", bad)
    return Score("waiting")


def _variant_score(own: _Opened, change: Params, method: _Opened, unchanged: Score) -> Score:
    if own.problem:
        return Score("failed", cause=own.problem)
    winner = method.group.winner if method.group else None
    if not winner or not method.snapshot:
        is_failed = unchanged.status == "failed"
        return Score("failed", cause=f"{own.cell.method} has no winner") if is_failed else unchanged
    params = varied(method.snapshot.manifest.space, winner.params, change)
    if key_of(params) == key_of(winner.params):
        if not change.keys() & params.keys():
            return Score("not applicable")
        return replace(unchanged, trial_id="", is_the_winner=True)
    if own.snapshot:
        for config in own.snapshot.plan.families.get(VARIANTS, ()):
            if key_of(config.params) == key_of(params):
                return _confirmed_score(config, own.cell.metric)
    return Score("waiting", params=params)


def _confirmed_score(config: Configuration, metric: str) -> Score:
    """The seeds that survive a failure are no fair sample, so they give no score."""
    if by_seed := config.by_seed(metric):
        return Score("completed", by_seed, config.params)
    if config.status in ("not_run", "unfinished"):
        return Score("waiting", params=config.params)
    if bad := [record for record in config.finished if record.status != "completed"]:
        fates = listed(tally(record.status for record in bad))
        failure = _failure(f"of {len(config.records)} confirming trials, {fates}", bad)
        return replace(failure, params=config.params)
    lacking = next(record for record in config.finished if metric not in record.metrics)
    cause = f"a confirming trial gave no {metric}, only {listed(lacking.metrics)}"
    if metric in lacking.extras:
        cause = f"a confirming trial gave {metric} = {lacking.extras[metric]}"
    return Score("failed", params=config.params, cause=cause, trial_id=lacking.trial_id)


def _failure(what: str, records: Sequence[Record]) -> Score:
    """With the commonest of these trials' causes."""
    if not records:
        return Score("failed", cause=what)
    [(cause, _)] = Counter(record.cause for record in records).most_common(1)
    example = next(record for record in records if record.cause == cause)
    return Score("failed", cause=": ".join(filter(None, [what, cause])), trial_id=example.trial_id)


def _result(own: _Opened, scores: Sequence[Score], method: _Opened) -> Result:
    changed = [(n, v) for each in own.cell.changes for n, v in each.items() if isinstance(v, str)]
    snapshot, secrets = own.snapshot or method.snapshot, secrets_among(changed)
    texts = [value for _, value in changed]
    if snapshot:
        secrets |= secrets_of(snapshot)
    shorten = short_paths_of(snapshot, texts) if snapshot else ShortPaths(texts)
    masked, public = rewriter(secrets.mask), rewriter(lambda text: shorten(secrets.mask(text)))
    scores = [replace(s, params=masked(s.params), cause=public(s.cause)) for s in scores]
    details = _details(own, own.snapshot, public) if own.snapshot else None
    return Result(own.cell, scores, public([dict(each) for each in own.cell.changes]), details)


def _details(own: _Opened, snapshot: Snapshot, public: Rewrite) -> Details:
    manifest, group, records = snapshot.manifest, own.group, snapshot.records.values()
    winner = group.winner.params if group and group.winner else {}
    tried = [config for config in (group.configs if group else ()) if config.finished]
    details = Details(
        metric=snapshot.any_metric(own.cell.metric),
        command=program_command(manifest),
        space=space_lines(snapshot),
        treatment=treatment_of(own.cell, snapshot, group) if group else {},
        winner=dict(winner),
        varied=[n for n, value in winner.items() if any(c.params.get(n) != value for c in tried)],
        searched=Counter(config.status for config in tried),
        trials=Counter(record.status for record in records),
        waiting=snapshot.plan.waiting,
        seconds=sum(record.seconds for record in records),
        software=Software.of(snapshot),
        sharing=Sharing.of(snapshot),
        notes=list(filter(None, [snapshot.folds_note, *manifest.notes])),
        remarks=[
            *_remarks(own.cell, group),
            *(each.partition("\n")[0] for each in remarks_in(snapshot)),
        ],
    )
    shown: Details = public(details)  # in which a Counter has become a dict
    return replace(shown, searched=details.searched, trials=details.trials)


def _remarks(cell: Cell, group: Group | None) -> list[str]:
    if not group or not group.winner:
        return []
    remarks = []
    if group.on_edge:
        remarks.append(f"At an edge of the space: {listed(group.on_edge)}.")
    trials = group.confirmation.finished if group.confirmation else []
    if any(
        r.best_epoch not in (None, r.other_epochs.get(cell.metric, r.best_epoch)) for r in trials
    ):
        remarks.append("The reported score is from another epoch than the best validation score.")
    return remarks
