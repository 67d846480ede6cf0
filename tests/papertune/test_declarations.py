"""Mistakes in a job or its flags: refused with the right form, or remarked on."""

import math
import sys
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import papertune
from papertune import Choice, InputError, Integer, Options, Real, Setting, Space
from papertune.launch import Command
from papertune.search import strategies
from papertune.search.resolve import resolve
from papertune.search.strategies.protocol import Strategy
from papertune.spec.flags.resources import Node, gpus_to_reserve, share_out
from papertune.store.decisions import Proposed
from tests.papertune.toy import run_without_ray, toy_job

AXES = {
    "opt": Choice(["sgd", "adam"]),
    "lr": Real([1e-4, 1e-1], log=True, high=1, continuous=True),
    "drop": Real([0.1, 0.5], low=0),
    "n": Integer([10, 100]),
}
LEGAL = {"opt": "sgd", "lr": 0.01, "drop": 0.1, "n": 10}


def job_of(axes=None, **changes):
    return toy_job(space=Space(AXES | (axes or {})), **changes)


@pytest.fixture
def outline(capsys, tmp_path):
    def call(job, **flags):
        papertune.run(job, Options(dry_run=True, out=tmp_path / "run", **flags))
        return capsys.readouterr().out

    return call


def test_values_have_the_type_of_their_axis_and_no_noise():
    assert list(map(repr, Real([0.5, 1]).values)) == ["0.5", "1.0"]
    assert list(map(repr, Integer(np.logspace(4, 5, 2, base=2)).values)) == ["16", "32"]
    assert Real(np.arange(0.1, 0.5, 0.1)).values == (0.1, 0.2, 0.3, 0.4)
    assert Real(np.arange(-0.3, 0.25, 0.1)).values == (-0.3, -0.2, -0.1, 0, 0.1, 0.2)
    assert Real([1 / 3, math.pi]).values == (1 / 3, math.pi)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: job_of({"m": Real([0.9], when={"opt": "SGD"})}), "Did you mean 'sgd'"),
        (lambda: job_of(evaluate={"p": [Setting(LEGAL | {"drp": 0})]}), "Did you mean 'drop'"),
        (lambda: job_of(evaluate={"p": [Setting(LEGAL | {"lr": 2})]}), "lr=2 is out of range"),
        (lambda: job_of(evaluate={"p": [Setting(LEGAL | {"opt": "adm"})]}), "Did you mean 'adam'"),
        (lambda: job_of(search="optuna", start_with=[{"lr": 0.5}]), "lr=0.5 is outside the space"),
        (lambda: job_of(search="optuna", start_with=[{"lrr": 0.1}]), "Did you mean 'lr'"),
        (lambda: job_of(search="optna"), "Did you mean 'optuna'.*grid, refine"),
        (lambda: Real(1e-4, 1e-1), r"as one list: Real\(\[0.0001, 0.1\]\)"),
        (lambda: job_of(trial_timeout="soon"), "expected a time such as"),
        (lambda: job_of(rerun=True, keep_trials=True), "give one"),
        (
            lambda: toy_job(
                space=Space({f"p{n}": Real([0, 1]) for n in range(12)}), search="refine"
            ),
            "535,536 trials; a run may have 100,000",
        ),
    ],
)
def test_a_mistake_is_refused_with_a_hint(make, message):
    with pytest.raises(InputError, match=message):
        Command(make(), Options())


def test_a_misspelt_kind_of_search_is_refused():
    with pytest.raises(InputError, match=r"unknown --search 'typo'.*Choose from: grid"):
        Command(toy_job(), Options(search="typo"))


def test_an_unpicklable_objective_is_refused_before_anything_is_written(tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"must be picklable.*through lock"):
        papertune.run(toy_job(objective=lambda trial: lock), Options(out=tmp_path / "run"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("flag", "note"),
    [
        ("drop=0,5", "is read as 0 and 5. If a comma is a decimal mark"),
        ("n=1,000", "is read as 1 and 000. If a comma is a thousands mark"),
        ("n=1e3", "n: 1000"),
        ("lr=0.05..0.1", "--set excludes the start point lr=0.01, so it is skipped"),
    ],
)
def test_a_flag_that_may_not_do_what_was_meant_gets_a_note(outline, flag, note):
    assert note in outline(job_of(search="optuna", start_with=[{"lr": 0.01}]), set=[flag])


def test_plain_lists_get_no_note(outline):
    assert "comma" not in outline(job_of(), set=["drop=0.1,0.2", "n=16,128"])


def test_optuna_says_why_it_tries_fewer_and_how_many_are_random(outline):
    listed = toy_job(space=Space({"lr": Real([1e-4, 1e-1], log=True)}))
    said = outline(listed, search="optuna", trials=30)
    assert "will try 2 configurations, not 30" in said
    assert "Real.between(0.0001, 0.1, log=True), or --set lr=0.0001..0.1:log" in said

    def note(sampler, concurrency):
        manifest = resolve(job_of(), Options(search="optuna", sampler=sampler)).manifest
        return strategies.strategy_of(manifest).notes(manifest, concurrency)[0]

    assert "With 4 at a time, about 13 of the 20 will be random" in note("tpe", 4)
    assert "With 11 at a time, all 20 will be random" in note("tpe", 11)
    assert "With 11 at a time, about 13 of the 20 will be chosen without it" in note("auto", 11)


def test_a_gpu_that_cuda_cannot_use_is_not_promised(outline, monkeypatch):
    cuda = SimpleNamespace(device_count=lambda: 1, is_available=lambda: False)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr("papertune.launch.running_nodes", list)
    said = outline(toy_job(gpus_per_trial=0.25, version="1"))
    assert "GPU each" not in said
    assert "a GPU that torch cannot use, so trials run on the CPU" in said


@pytest.mark.parametrize(
    ("node", "trials", "reserved"),
    [(Node(4, 2), 99, 0.5), (Node(16, 2), 99, 0.25), (Node(16, 2), 2, 1), (Node(6, 2), 99, 0.3333)],
)
def test_shares_are_reserved_so_that_trials_spread_over_the_cards(node, trials, reserved):
    shares = share_out([node], 1, 0.25, 0)
    assert gpus_to_reserve([node], shares, trials) == reserved


class Corners(Strategy):
    """The first and the last point of the grid."""

    first_stage = "in the corners"

    def begin(self, manifest, group, course):
        first, *_, last = group.space.grid()
        return [
            Proposed(group=group.params, params=point, sampler="corners", reason="a corner")
            for point in (first, last)
            if not course.proposals
        ]

    def size(self, space, trials):
        return 2


def test_a_new_kind_of_search_is_one_class_and_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(strategies.STRATEGIES, "corners", Corners())
    records = run_without_ray(toy_job(), tmp_path, search="corners", set=["task=a"])
    assert sorted(record.params["x"] for record in records if record.stage == "search") == [0, 4]
    assert "2 trials in the corners" in capsys.readouterr().out
    assert "Winners" in papertune.open_run(tmp_path).write_report().read_text()


def test_a_subclass_may_set_a_default_but_not_take_a_flags_name():
    @dataclass(frozen=True, kw_only=True)
    class Longer(Options):
        epochs: int = 30

    @dataclass(frozen=True, kw_only=True)
    class Tied(Longer):
        shared: bool = True

    assert Longer().epochs == 30
    with pytest.raises(InputError, match=r"Tied\.shared has the name of one of papertune's flags"):
        Tied()
