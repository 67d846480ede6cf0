"""python -m benchmarks.search_quality COMMAND. The peers need the `benchmarks` extra."""

from pathlib import Path

import tyro

from benchmarks.search_quality import checks, summary
from benchmarks.search_quality.searches import (
    CHOSEN_ON,
    REPORTED_ON,
    read_searches,
    run_searches,
)


def run(
    file: Path,
    /,
    policies: tuple[str, ...] = ("default", "random"),
    families: tuple[str, ...] = summary.REAL,
    searches: int = 20,
    workers: int = 1,
    design_tasks: bool = False,
):
    """Add the searches that the file lacks. Change the default only on --design-tasks."""
    tasks = CHOSEN_ON if design_tasks else REPORTED_ON
    pairs = [(family, task) for family in families for task in tasks[family]]
    run_searches(file, policies, pairs, workers, searches)


def report(file: Path, /, figure: Path | None = None):
    """Print the tables. The file must hold all the searches that the manual lists."""
    results = summary.Results(read_searches(file))
    tables = [
        summary.real_table(results),
        *(summary.surrogates_table(results, workers) for workers in (1, 4)),
        summary.compute_table(results),
        summary.families_table(results),
    ]
    print(*tables, sep="\n\n")
    if figure:
        summary.draw(results, figure)


if __name__ == "__main__":
    commands = {
        "run": run,
        "report": report,
        "finalists": checks.finalists,
        "survival": checks.survival,
        "decision-seconds": checks.decision_seconds,
    }
    print(tyro.extras.subcommand_cli_from_dict(commands) or "")
