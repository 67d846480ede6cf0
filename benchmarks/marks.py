"""How often a table's marks call a row worse, on generated normal scores whose truth is known.

python -m benchmarks.marks
"""

from dataclasses import dataclass

import numpy as np

from papertune.stats.verdicts import verdicts


@dataclass(frozen=True)
class Case:
    """The (true mean, SD) of the row that is judged, of the truly best, and of all the others."""

    row: tuple[float, float]
    best: tuple[float, float]
    others: tuple[float, float]


CASES = {
    "5 SD behind; the others too": Case((-5, 1), (0, 1), (-5, 1)),
    "5 SD behind; the others equal to the best": Case((-5, 1), (0, 1), (0, 1)),
    "equal; the others too": Case((0, 1), (0, 1), (0, 1)),
    "equal; the others behind": Case((0, 1), (0, 1), (-5, 1)),
    "equal, with 3 times the SD; the others equal": Case((0, 3), (0, 1), (0, 1)),
    "equal, with 3 times the SD; the others behind": Case((0, 3), (0, 1), (-5, 1)),
    "equal to one with 3 times the SD; the others equal": Case((0, 1), (0, 3), (0, 1)),
    "equal to one with 3 times the SD; the others behind": Case((0, 1), (0, 3), (-5, 1)),
    "equal, both with 3 times the SD; the others behind": Case((0, 3), (0, 3), (-5, 1)),
    "equal, with a third of the SD; the others equal": Case((0, 1), (0, 3), (0, 3)),
}
TABLES = {(2, 6): 5000, (3, 20): 3000, (3, 2): 2000, (2, 20): 1500, (3, 192): 600}
"""How many tables a figure is of, by their seeds and rows."""
CORRELATION = 0.7


def share_called_worse(case, seeds, rows, tables, correlation=0.0):
    """In percent. `correlation` is that of two rows' scores on the same seed.

    Where the others are like the judged row, they are counted with it.
    """
    draw = np.random.default_rng(0)
    kinds = [case.best, case.row, *[case.others] * (rows - 2)]
    means, sds = np.array(kinds).T[..., None]
    noise = np.sqrt(1 - correlation) * draw.normal(size=(tables, rows, seeds))
    noise += np.sqrt(correlation) * draw.normal(size=(tables, 1, seeds))
    found = [
        verdicts([dict(enumerate(row)) for row in table.tolist()], "max")
        for table in means + sds * noise
    ]
    return 100 * np.mean(np.array(found)[:, [kind == case.row for kind in kinds]] == "worse")


def main():
    print("| the row is |", " | ".join(f"{seeds} × {rows}" for seeds, rows in TABLES), "|")
    print("|---|" + "--:|" * len(TABLES))
    for name, case in CASES.items():
        cells = [
            "{:.1f} ({:.1f})".format(
                *(share_called_worse(case, *shape, tables, each) for each in (0, CORRELATION))
            )
            for shape, tables in TABLES.items()
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
