"""Experiments' folders with generated scores, made without an experiment file or Ray."""

import random
from dataclasses import dataclass, field, replace
from pathlib import Path

from papertune import Choice, Job, Metric, Setting, Space, open_run
from papertune.experiment.design import VARIANTS, Cell, Design, Quoted, varied, write_design
from papertune.spec.spaces.params import key_of
from tests.papertune.toy import run_without_ray

SPACE = Space(
    {
        "rule": ["sgd", "adam"],
        "beta": Choice([0.9], when={"rule": "adam"}),
        "layers": [1, 2],
        "dropout": [0.5],
    }
)
METRICS = [Metric("val_accuracy", "max"), Metric("test_accuracy", "max")]
LONG_METHODS = [
    "gcn_2 & <b>50%</b>",
    "Veličković's graph attention network, with residual connections",
    "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW",
    "=mlp #1 {x}",
]
LONG_DATASETS = [
    "ogbn_arxiv & 5% <i>",
    "Universal Dependencies, Czech (Prague), version 2.14",
    "中文",
]


def accuracy(level, params, seed):
    """Best with sgd, 2 layers and a dropout of 0.5. A seed moves every method alike, and each."""
    harm = 0.02 * abs(params["layers"] - 2) + 0.1 * abs(params["dropout"] - 0.5)
    harm += 0.01 * (params["rule"] != "sgd")
    noise = random.Random(seed).gauss(0, 0.01)
    return level - harm + noise + random.Random(f"{level} {key_of(params)} {seed}").gauss(0, 0.001)


def job_at(level, **changes):
    def objective(trial):
        score = accuracy(level, trial.params, trial.seed)
        return {"val_accuracy": score} | ({"test_accuracy": score - 0.01} if trial.may_test else {})

    fields = {"name": "m", "space": SPACE, "objective": objective, "metrics": METRICS}
    return Job(**fields | {"search": "grid", "confirm": 3} | changes)


@dataclass
class Paper:
    """Each call adds a cell to the design, and runs it if it is given a job."""

    path: Path
    cells: list[Cell] = field(default_factory=list)
    published: list[Quoted] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, method, dataset, job=None, flags=(), **fields):
        usual = {"kind": "method", "name": method, "metric": "test_accuracy"}
        self.cells.append(cell := Cell(method=method, dataset=dataset, **usual | fields))
        if job:
            run_without_ray(job, self.path / cell.path, **dict(flags))
        self.save()
        return cell

    def follow(self, method, dataset, job, changes, name=None):
        """An ablation from the winner if it has a name, and sensitivity if not."""
        winner = open_run(self.path / self.cell(method, dataset).path).best()
        points = {key_of(p): p for p in (varied(job.space, winner, each) for each in changes)}
        settings = [Setting(p) for key, p in points.items() if key != key_of(winner)]
        job = replace(job, search=None, evaluate={VARIANTS: settings}) if settings else None
        fields = {"kind": "ablation" if name else "sensitivity", "name": name or method}
        return self.add(method, dataset, job, changes=changes, follows_winner=True, **fields)

    def cell(self, method, dataset):
        return next(c for c in self.cells if (c.name, c.dataset) == (method, dataset))

    def save(self):
        design = Design(
            title="A paper",
            methods=list(dict.fromkeys(cell.method for cell in self.cells)),
            datasets=list(dict.fromkeys(cell.dataset for cell in self.cells)),
            cells=self.cells,
            published=self.published,
            notes=self.notes,
        )
        write_design(self.path, design)


def whole_paper(path, methods, datasets):
    """With all that an experiment can have, and on a second data set a cell that has failed."""
    paper = Paper(path, notes=["The scores are generated."])
    paper.published.append(
        Quoted(name="GAT", source="Veličković et al. 2018", means={datasets[0]: 0.83})
    )
    first = methods[0]
    for dataset in datasets:
        base = random.Random(dataset).uniform(0.7, 0.9)
        for place, method in enumerate(methods):
            level = base - 0.004 * place + random.Random(method + dataset).gauss(0, 0.004)
            job = job_at(level, **{"search": "random", "trials": 2} if place == 1 else {})
            paper.add(method, dataset, job)
            if method == first:
                paper.follow(first, dataset, job, [{"dropout": 0}], "no dropout")
                moved = [{"layers": n} for n in (1, 2, 3, 4, 6)] + [{"rule": "adam"}]
                paper.follow(first, dataset, job, moved)
    retuned = {"kind": "ablation", "name": "one layer", "changes": [{"layers": 1}]}
    paper.add(first, datasets[0], job_at(0.8), {"set": ["layers=1"]}, **retuned)
    if datasets[1:]:
        paper.add(first, datasets[-1], problem="train.py: no such file", **retuned)
    return path


def awkward_paper(path, methods, datasets):
    """So many of each, the first few with names that are long or have signs in them."""
    return whole_paper(
        path,
        [*LONG_METHODS, *(f"method {n}" for n in range(len(LONG_METHODS), methods))][:methods],
        [*LONG_DATASETS, *(f"data-{n}" for n in range(len(LONG_DATASETS), datasets))][:datasets],
    )
