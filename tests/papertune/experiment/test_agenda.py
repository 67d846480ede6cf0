"""How an experiment's cells share the workers, seen by a backend that runs no objective."""

import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from papertune.experiment.progress import Overall
from papertune.runner.backend import Backend
from papertune.runner.progress import Line
from papertune.runner.trial.execute import Outcome
from tests.papertune.experiment.toy import PAPER, means, run

pytestmark = pytest.mark.slow

WORKERS = 3
SEARCHED = PAPER.replace("[1, 3]", '"0.0..4.0"').replace(
    "trials = 4", 'trials = 5\nsearch = "random"'
)
MANY = SEARCHED + "".join(f"[datasets.more{n}]\nshift = {n + 4}\n" for n in range(4))


class Shuffling(Backend):
    """Trials end in a random order. `moments` has what ran at once, as (cell, purpose)."""

    def __init__(self, monkeypatch, seed=0):
        self.draw, self.moments = random.Random(seed), []
        monkeypatch.setattr("papertune.runner.machine.cpu_count", lambda: WORKERS)
        for module in ("launch", "experiment.launch"):  # an earlier test may have started Ray
            monkeypatch.setattr(f"papertune.{module}.running_nodes", list)
        monkeypatch.setattr("papertune.launch.TuneBackend", lambda *_, **__: self)

    def run(self, agenda):
        running = []
        while not agenda.is_over:
            while taken := agenda.take([session for session, _ in running]):
                running.append(taken)
            if running:
                self.moments.append([(s.queue.manifest.title, t.purpose) for s, t in running])
                session, task = running.pop(self.draw.randrange(len(running)))
                scores = dict.fromkeys(["val_loss", "test_loss"], (task.params["x"] - 1.7) ** 2)
                session.finish(
                    Outcome(replace(task.record("completed"), metrics=scores, seconds=1))
                )


def test_searches_go_one_trial_at_a_time_while_other_cells_fill_the_workers(project, monkeypatch):
    backend = Shuffling(monkeypatch)
    run(MANY)
    last_to_open = max(
        next(number for number, moment in enumerate(backend.moments) if label in dict(moment))
        for label in {label for moment in backend.moments for label, _ in moment}
    )
    assert last_to_open > 40
    for moment in backend.moments[:last_to_open]:
        assert len(moment) == WORKERS
        assert max(Counter(each for each in moment if each[1] == "search").values(), default=1) == 1
    assert None not in means().values()


def test_a_lone_search_takes_every_worker(project, monkeypatch):
    backend = Shuffling(monkeypatch)
    run(SEARCHED.partition("[methods.b]")[0] + 'datasets = ["far"]')
    assert backend.moments[0] == [("a on far", "search")] * WORKERS


def test_a_methods_concurrency_holds_over_its_cells(project, monkeypatch):
    backend = Shuffling(monkeypatch)
    run(PAPER.replace("[methods.b]", "concurrency = 1\n[methods.b]"))
    at_once = [Counter(label[0] for label, _ in moment) for moment in backend.moments]
    assert at_once[0] == {"a": 1, "b": 2}
    assert max(counts["a"] for counts in at_once) == 1


def test_a_cell_with_a_budget_of_time_has_the_workers_to_itself(project, monkeypatch):
    backend = Shuffling(monkeypatch)
    run('budget = "1h"\n' + SEARCHED)
    assert {len({label for label, _ in moment}) for moment in backend.moments} == {1}
    assert max(map(len, backend.moments)) == WORKERS


def test_cells_that_only_a_budget_ends_are_expected_to_run_what_it_pays_for(project, monkeypatch):
    totals = []
    Shuffling(monkeypatch)
    monkeypatch.setattr(Overall, "note", lambda overall, *_: totals.append(overall.total))
    run(SEARCHED.replace("trials = 5", 'budget = "9x"'))
    assert totals[0] == 4 * 9


@pytest.mark.parametrize(("limit", "hours_waiting"), [("", 3), ("trials = 5", 0)])
def test_the_time_left_counts_the_budgets_of_the_cells_that_wait(
    project, monkeypatch, limit, hours_waiting
):
    """By this clock a trial takes a second, so five end a cell long before its hour does."""

    def note_once(overall, *args):
        note(overall, *args)
        if foretold:
            raise KeyboardInterrupt

    def show(line, done, total, seconds_left, news):
        if seconds_left is not None:
            foretold.append(seconds_left)

    backend, note, foretold = Shuffling(monkeypatch), Overall.note, []
    clock = SimpleNamespace(monotonic=lambda: len(backend.moments))
    monkeypatch.setattr("papertune.experiment.progress.time", clock)
    monkeypatch.setattr("papertune.experiment.progress.SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr("papertune.runner.progress.SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(Line, "update", show)
    monkeypatch.setattr(Overall, "note", note_once)
    run('budget = "1h"\n' + SEARCHED.replace("trials = 5", limit), status=130)
    assert hours_waiting <= foretold[0] / 3600 <= hours_waiting + (0.1 if limit else 1)
