"""An experiment's appendix: what each method was given, and what it chose."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import get_args

from papertune.console import count_of
from papertune.experiment.design import Kind
from papertune.experiment.report.cells import Details, Result
from papertune.experiment.report.findings import Findings
from papertune.experiment.report.treatment import HARDWARE, grouped
from papertune.experiment.report.wording import (
    ablation_sentence,
    changes_note,
    conclusions,
    optimism_note,
    progress_sentence,
    ranks_notes,
)
from papertune.report.findings.run import Software
from papertune.report.findings.sharing import Sharing
from papertune.report.formats.appendix import itemised, section_latex, show_time
from papertune.report.formats.latex_text import breakable_latex
from papertune.report.wording import listed, tally
from papertune.spec.spaces.params import show, show_all

_FATES = ("stopped_early", "dropped", "diverged", "failed")


@dataclass(frozen=True)
class Part:
    """A heading and its list, and then its cells, each with what there is to say of it."""

    heading: str
    items: Sequence[str]
    cells: Sequence[tuple[Result, str]] = ()


def appendix_latex(findings: Findings) -> str:
    """It needs no package."""
    blocks = [breakable_latex(introduction(findings))]
    for part in (*caveats(findings), *descriptions(findings)):
        by_text = grouped((result.cell.dataset, text) for result, text in part.cells if text)
        lines = [f"On {listed(datasets)}: {text}" for text, datasets in by_text.items()]
        blocks += itemised(part.heading, [*part.items, *lines])
    return section_latex("Experimental details", blocks)


def introduction(findings: Findings) -> str:
    methods = count_of(len(findings.methods), "method")
    sentences = [
        f"We ran {methods} on {count_of(len(findings.datasets), 'data set')}. Each was tuned on "
        "each data set's validation data alone. Its chosen configuration was then trained again, "
        "and the tables give the scores of those trainings."
    ]
    has_changes = any(result.cell.kind != "method" for result in findings.results)
    if optimism_note(findings.datasets):
        sentences.append((changes_note if has_changes else optimism_note)(findings.datasets))
    elif has_changes:
        sentences.append("Nothing was selected on the scores of ablations or of sensitivity.")
    if findings.ranks and findings.ranks.test:
        sentences += [*conclusions(findings.ranks), *ranks_notes(findings)]
    if len(findings.having("completed")) < len(findings.results):
        sentences.append(f"The experiment is incomplete. {progress_sentence(findings)}")
    return " ".join(sentences)


def caveats(findings: Findings) -> list[Part]:
    """What a reader must know before any score."""
    unequal = [each.sentence for each in (*findings.unequal, *findings.unequal_ablations)]
    parts = [Part("Notes", findings.notes), Part("Not treated alike", unequal)]
    return [part for part in parts if part.items]


def descriptions(findings: Findings) -> list[Part]:
    """Of what all searches share; of each method, ablation and sensitivity; and of the compute."""
    by_name: dict[tuple[str, str], list[Result]] = {}
    for result in findings.results:
        by_name.setdefault((result.cell.kind, result.cell.name), []).append(result)
    ordered = sorted(by_name.values(), key=lambda own: get_args(Kind).index(own[0].cell.kind))
    searches = [r.details for r in findings.results if r.details and r.details.treatment]
    shared = _shared([_protocol(details) for details in searches])
    parts = [Part("Every search", [f"{_capitalised(line)}." for line in shared])]
    parts += [_described(results, shared) for results in ordered]
    return [*parts, Part("Compute", _compute(findings.results))]


def _described(results: Sequence[Result], said: Sequence[str]) -> Part:
    cell, cells = results[0].cell, [(result, _outcome(result)) for result in results]
    if cell.kind == "sensitivity":
        changes = (pair for result in results for each in result.changes for pair in each.items())
        values = grouped(dict.fromkeys((show(value), name) for name, value in changes))
        moved = "; ".join(f"{name}: {', '.join(own)}" for name, own in values.items())
        heading = f"Sensitivity of {cell.name}"
        items = [f"The winner with one parameter changed at a time. {moved}."]
    else:
        heading, items = cell.name, [] if cell.follows_winner else list(_search(results, said))
    if cell.kind == "ablation":
        heading, items = f"Ablation: {cell.name}", [ablation_sentence(results[0]), *items]
    sharing = reduce(or_, (r.details.sharing for r in results if r.details), Sharing())
    return Part(heading, [*items, *_spent(results), *filter(None, [sharing.text])], cells)


def _search(results: Sequence[Result], said: Sequence[str]) -> Iterator[str]:
    """What is the same on several data sets is said once."""
    known = {result.cell.dataset: result.details for result in results if result.details}

    def worded(heading: str, lists: Sequence[Sequence[str]], end: str = ".") -> Iterator[str]:
        if shared := _shared(lists):
            yield _capitalised(f"{heading}{'; '.join(shared)}{end}")
        own = ("; ".join(line for line in lines if line not in shared) for lines in lists)
        for text, datasets in grouped(zip(known, own, strict=True)).items():
            if text:
                yield f"On {listed(datasets)}, {heading}{text}{end}"

    each = known.values()
    yield from worded("the command is ", [[c] if c else [] for c in _commands(known)], end="")
    yield from worded("the space has ", [details.space for details in each])
    yield from worded("", [[line for line in _protocol(d) if line not in said] for d in each])


def _commands(known: Mapping[str, Details]) -> list[str]:
    """With {dataset} for the data set's name, if they differ in nothing else."""
    own = [details.command for details in known.values()]
    general = [
        re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "{dataset}", details.command)
        for name, details in known.items()
    ]
    return general if len(set(general)) == 1 < len(set(own)) else own


def _shared(lists: Sequence[Sequence[str]]) -> list[str]:
    return [line for line in (lists[0] if lists else ()) if all(line in each for each in lists)]


def _protocol(details: Details) -> list[str]:
    return [f"{name}: {value}" for name, value in details.treatment.items() if name != HARDWARE]


def _outcome(result: Result) -> str:
    """It follows the data set's name. Empty for changes to a winner that ran as planned."""
    details, sentences = result.details, []
    if details and details.winner:
        chosen = {name: details.winner[name] for name in details.varied}
        sentences.append(f"chose {show_all(chosen)}" if chosen else "nothing to choose")
    if result.status != "completed":
        sentences.append(f"failed: {result.failure.cause}" if result.failure else "unfinished")
    elif all(score.is_the_winner for score in result.scores):
        sentences.append("the winner already has these values, so nothing ran")
    elif not any(score.by_seed for score in result.scores):
        sentences.append("it does not apply to the winner")
    if details:
        if fates := tally(s for s in _FATES for _ in range(details.searched[s])):
            total = count_of(details.searched.total(), "configuration")
            sentences.append(f"of {total}, {listed(fates)}")
        sentences += details.remarks
    sentences[1:] = map(_capitalised, sentences[1:])
    return " ".join(text.rstrip(".") + "." for text in sentences)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _spent(results: Sequence[Result]) -> list[str]:
    """One sentence, or none if nothing has run."""
    known = [result.details for result in results if result.details]
    trials = sum((details.trials for details in known), Counter[str]())
    counts = ", ".join(tally(sorted(trials.elements())))
    which = f" ({counts})" if trials.keys() != {"completed"} else ""
    time = show_time(sum(details.seconds for details in known))
    return [f"{count_of(trials.total(), 'trial')}{which} took {time} in all."] if trials else []


def _compute(results: Sequence[Result]) -> list[str]:
    known = [result.details for result in results if result.details]
    hardware = (f"{d.treatment[HARDWARE]}." for d in known if HARDWARE in d.treatment)
    software = reduce(or_, (details.software for details in known), Software())
    return [*_spent(results), *dict.fromkeys(hardware), *software.sentences]
