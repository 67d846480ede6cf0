"""A generated corpus, for searches that need no download.

It has one sentence for each of 462 structures: every order of a verb and its one, two or three
arguments (2 + 6 + 24 main clauses), alone or with one of five relative clauses on any one noun
(86 places). Each part of a structure has its own word, so a model can use what a word is as well
as where it stands.
"""

from collections.abc import Iterator
from itertools import permutations

from data_prep.roles.corpus import RoleCorpus, RoleSentence
from data_prep.roles.english import inflect

Clause = dict[str, str]
"""The verb under "P", and the nouns under their role letters."""

_MAIN_CLAUSES: tuple[Clause, ...] = (
    {"P": "sing", "A": "sailor"},
    {"P": "paint", "A": "weaver", "O": "barn"},
    {"P": "send", "A": "miller", "O": "goat", "R": "farmer"},
)
# The words after "that", the role of the noun that they describe, and the rest of the clause.
_RELATIVE_CLAUSES: tuple[tuple[str, str, Clause], ...] = (
    ("waits", "A", {"P": "wait"}),
    ("follows the clerk", "A", {"P": "follow", "O": "clerk"}),
    ("the nurse follows", "O", {"P": "follow", "A": "nurse"}),
    ("was followed by the nurse", "O", {"P": "follow", "A": "nurse"}),
    ("the clerk was followed by", "A", {"P": "follow", "O": "clerk"}),
)


def generate_corpus() -> RoleCorpus:
    """The 462 sentences, always the same."""
    return RoleCorpus.of(_sentences())


def _sentences() -> Iterator[RoleSentence]:
    for main in _MAIN_CLAUSES:
        for order in map("".join, permutations(main)):
            phrases = _phrases(main, order)
            yield _labelled([phrases[part] for part in order], [main])
            for described in order.replace("P", ""):
                for words, role, rest in _RELATIVE_CLAUSES:
                    longer = phrases | {described: f"{phrases[described]} that {words}"}
                    relative = rest | {role: main[described]}
                    yield _labelled([longer[part] for part in order], [main, relative])


def _phrases(clause: Clause, order: str) -> dict[str, str]:
    """Active where the agent precedes the verb and the object follows it; otherwise passive."""
    verb = order.index("P")
    phrases = {role: f"the {noun}" for role, noun in clause.items()}
    if "R" in clause:
        phrases["R"] = f"to {phrases['R']}"
    if order.index("A") < verb and ("O" not in order or order.index("O") > verb):
        phrases["P"] = inflect(clause["P"], "-s")
    elif "O" not in order:
        phrases["P"] = f"{inflect(clause['P'], '-ing')} was"
    else:
        phrases["A"] = f"by {phrases['A']}"
        phrases["P"] = f"was {inflect(clause['P'], '-ed')}"
        if verb == 0:
            phrases["P"], phrases["O"] = inflect(clause["P"], "-ed"), f"was {phrases['O']}"
    return phrases


def _labelled(phrases: list[str], clauses: list[Clause]) -> RoleSentence:
    tokens = [*" ".join(phrases).split(), "."]

    def verb_place(clause: Clause) -> int:
        forms = {inflect(clause["P"], suffix) for suffix in ("-s", "-ed", "-ing")}
        return next(place for place, token in enumerate(tokens) if token in forms)

    links = [
        (tokens.index(noun), verb_place(clause), role)
        for clause in clauses
        for role, noun in clause.items()
        if role != "P"
    ]
    nouns, verbs = sorted({link[0] for link in links}), sorted({link[1] for link in links})
    labels = [(nouns.index(noun), verbs.index(verb), role) for noun, verb, role in links]
    return RoleSentence(tokens, labels, nouns, verbs)
