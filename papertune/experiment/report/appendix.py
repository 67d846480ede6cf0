"""An experiment's appendix: what each method was given, and what it chose."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from papertune.console import count_of
from papertune.experiment.report.cells import Details, Result
from papertune.experiment.report.findings import Findings
from papertune.experiment.report.treatment import TRIED, grouped
from papertune.experiment.report.wording import (
    ablation_sentence,
    progress_sentence,
    ranks_notes,
    test_sentences,
)
from papertune.report.formats.appendix import itemised, section_latex, show_time
from papertune.report.formats.latex_text import breakable_latex
from papertune.report.wording import listed, tally
from papertune.spec.spaces.params import show_all


@dataclass(frozen=True)
class Part:
    """A heading and its list, which ends with a line on each of some cells."""

    heading: str
    items: Sequence[str]
    cells: Sequence[tuple[Result, str]] = ()


def appendix_latex(findings: Findings) -> str:
    """It needs no package."""
    blocks = [breakable_latex(introduction(findings))]
    for part in (*caveats(findings), *descriptions(findings)):
        lines = [f"On {result.cell.dataset}: {text}" for result, text in part.cells]
        blocks += itemised(part.heading, [*part.items, *lines])
    return section_latex("Experimental details", blocks)


def introduction(findings: Findings) -> str:
    methods = count_of(len(findings.methods), "method")
    sentences = [
        f"We ran {methods} on {count_of(len(findings.datasets), 'data set')}. Each was tuned on "
        "each data set's validation data alone. Its chosen configuration was then trained again, "
        "and the tables give the scores of those trainings."
    ]
    if others := [each.name for each in findings.datasets if not each.is_on_test]:
        where = "" if len(others) == len(findings.datasets) else f" on {listed(others)}"
        sentences.append(
            f"The scores{where} are those of the selecting metric, and so are optimistic."
        )
    if findings.ranks and findings.ranks.test:
        sentences += [*test_sentences(findings.ranks), *ranks_notes(findings)]
    if any(result.cell.kind != "method" for result in findings.results):
        sentences.append("Nothing was selected on the scores of ablations or of sensitivity.")
    if len(findings.having("completed")) < len(findings.results):
        sentences.append(f"The experiment is incomplete. {progress_sentence(findings)}")
    return " ".join(sentences)


def caveats(findings: Findings) -> list[Part]:
    """What a reader must know before any score."""
    unequal = [each.sentence for each in (*findings.unequal, *findings.unequal_ablations)]
    parts = [Part("Notes", findings.notes), Part("Not treated alike", unequal)]
    return [part for part in parts if part.items]


def descriptions(findings: Findings) -> list[Part]:
    """Of each method, ablation and sensitivity, and then of the compute."""
    by_name: dict[tuple[str, str], list[Result]] = {}
    for result in findings.results:
        by_name.setdefault((result.cell.kind, result.cell.name), []).append(result)
    kinds = ["method", "ablation", "sensitivity"]
    ordered = sorted(by_name.values(), key=lambda results: kinds.index(results[0].cell.kind))
    return [*map(_described, ordered), Part("Compute", _compute(findings))]


def _described(results: Sequence[Result]) -> Part:
    cell = results[0].cell
    cells = [(result, _outcome(result)) for result in results]
    if cell.kind == "sensitivity":
        values: dict[str, list[object]] = {}
        for name, value in (pair for r in results for each in r.changes for pair in each.items()):
            values.setdefault(name, []).append(value)
        moved = "; ".join(
            show_all({name: list(dict.fromkeys(own))}) for name, own in values.items()
        )
        items = [f"The winner with one parameter changed at a time: {moved}."]
        return Part(f"Sensitivity of {cell.name}", items, cells)
    items = [] if cell.follows_winner else list(_search(results))
    if cell.kind == "ablation":
        return Part(f"Ablation: {cell.name}", [ablation_sentence(results[0]), *items], cells)
    return Part(cell.name, items, cells)


def _search(results: Sequence[Result]) -> Iterator[str]:
    """What is the same on several data sets is said once."""
    known = {result.cell.dataset: result.details for result in results if result.details}

    def said(heading: str, texts: Iterable[str]) -> Iterator[str]:
        by_text = grouped(zip(known, texts, strict=True))
        for text, datasets in by_text.items():
            if text:
                yield f"{heading}{f' on {listed(datasets)}' if len(by_text) > 1 else ''}: {text}"

    yield from said("Command", (details.command for details in known.values()))
    lines = dict.fromkeys(line for details in known.values() for line in details.space)
    shared = [line for line in lines if all(line in details.space for details in known.values())]
    if shared:
        yield f"Space: {'; '.join(shared)}."
    own = ([line for line in details.space if line not in shared] for details in known.values())
    yield from said("Space", (f"{'; '.join(each)}." if each else "" for each in own))
    yield from said("Protocol", map(_protocol, known.values()))


def _protocol(details: Details) -> str:
    aspects = [(a, v) for a, v in details.treatment.items() if a not in (TRIED, "hardware")]
    text = "; ".join(str(v) if a == "search" else f"{a}: {v}" for a, v in aspects)
    unseeded = " The program was passed no seed." if details.seed_noun != "seed" else ""
    return text and f"{text}.{unseeded}"


def _outcome(result: Result) -> str:
    """It follows the data set's name."""
    details, sentences = result.details, []
    if details and details.winner:
        chosen = {name: details.winner[name] for name in details.varied}
        sentences.append(f"chose {show_all(chosen)}." if chosen else "nothing to choose.")
    if result.status != "completed":
        sentences.append(f"failed: {result.failure.cause}" if result.failure else "unfinished")
    elif all(score.is_the_winner for score in result.scores):
        sentences.append("the winner already has these values, so nothing ran.")
    elif not any(score.by_seed for score in result.scores):
        sentences.append("it does not apply to the winner.")
    if details and details.trials:
        spent = f"{count_of(details.trials.total(), 'trial')} took {show_time(details.seconds)}."
        if tried := details.searched:
            fates = [s for s in tried.elements() if s in ("stopped_early", "diverged", "failed")]
            which = f" ({', '.join(tally(sorted(fates)))})" if fates else ""
            spent = f"tried {count_of(tried.total(), 'configuration')}{which}; {spent}"
        sentences += [spent, *(remark.partition("\n")[0] for remark in details.remarks)]
    first, *others = (text.rstrip(".") + "." for text in sentences or ["completed"])
    return " ".join([first, *(text[0].upper() + text[1:] for text in others)])


def _compute(findings: Findings) -> list[str]:
    known = [result.details for result in findings.results if result.details]
    trials = sum((details.trials for details in known), Counter[str]())
    if not trials:
        return []
    time = show_time(sum(details.seconds for details in known))
    counts = ", ".join(tally(sorted(trials.elements())))
    seconds = defaultdict[str, float](float)
    for result in findings.results:
        if result.details and result.cell.kind == "method":
            seconds[result.cell.name] += result.details.seconds
    each = "; ".join(f"{name}, {show_time(total)}" for name, total in seconds.items())
    hardware = (details.treatment.get("hardware") for details in known)
    return [
        f"{count_of(trials.total(), 'trial')} ({counts}) took {time} in all.",
        *([f"By method: {each}."] if len(seconds) > 1 else []),
        *(f"{machine}." for machine in dict.fromkeys(hardware) if machine),
        *dict.fromkeys(sentence for details in known for sentence in details.software),
    ]
