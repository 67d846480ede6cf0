"""Running the searches. Each adds a line to a file, and one that is there is not run again."""

import json
import zlib
from itertools import product

from benchmarks.search_quality.clock import simulate
from benchmarks.search_quality.peers import PEERS
from benchmarks.search_quality.problems import problem
from benchmarks.search_quality.tables import TABLES, Table, runs_of

CHOSEN_ON = {
    "lcbench": ["3945", "126026", "167104", "167168", "167190", "168330", "168908", "189862"],
    "taskset": [
        "patch128_LSTM128_bs64",
        "patch32_IRNN64_relu_avg_bs128",
        "patch32_VRNN128_tanh_bs128",
    ],
    "slow": [f"{(5, 10, 25, 50)[seed // 10]}-{100 + seed}" for seed in range(40)],
    "fcnet": ["naval_propulsion", "protein_structure"],
    "hpobench": ["australian", "car", "kc1", "segment"],
    "alexnet": ["even"],
    "mlp": ["even"],
    "translation": ["material-so-en", "robust19-en-ja", "ted-zh-en"],
}
CHOSEN_ON["text"] = CHOSEN_ON["taskset"]
"""The tasks that the default was designed on."""

REPORTED_ON = {
    "lcbench": ["126025", "167083", "167161", "167200", "168868", "189866"],
    "taskset": [
        "patch32_GRU128_bs128",
        "patch32_LSTM128_E128_bs128",
        "patch32_VRNN64_relu_avg_bs128",
    ],
    "slow": [f"{(5, 10, 25, 50)[seed // 10]}-{200 + seed}" for seed in range(40)],
    "fcnet": ["parkinsons_telemonitoring", "slice_localization"],
    "hpobench": ["blood_transfusion", "credit_g", "phoneme", "vehicle"],
    "alexnet": ["odd"],
    "mlp": ["odd"],
    "translation": ["material-sw-en", "robust19-ja-en", "ted-ru-en"],
}
REPORTED_ON["text"] = REPORTED_ON["taskset"]

TRAININGS = dict.fromkeys(REPORTED_ON, 20) | {"fcnet": 50, "hpobench": 50}


def read_searches(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_searches(path, policies, tasks, workers, searches):
    """`tasks` holds pairs of a family and a name."""
    keys = ("search", "policy", "family", "task", "workers")
    done = {tuple(row[key] for key in keys) for row in read_searches(path)}
    for search, policy, (family, task) in product(range(searches), policies, tasks):
        if (values := (search, policy, family, task, workers)) not in done:
            row = dict(zip(keys, values, strict=True)) | _search(*values)
            with path.open("a") as file:
                file.write(json.dumps(row) + "\n")


def seed_of(task, search):
    return zlib.crc32(f"{task} {search}".encode()) % 100_000


def problem_of(family, task, search):
    if family in TABLES:
        return Table(runs_of(family, task), seed_of(task, search))
    return problem(family, task)


def _search(search, policy, family, task, workers):
    """The leader's score each time that it changes."""
    solved = problem_of(family, task, search)
    seed, trainings = seed_of(task, search), TRAININGS[family]
    if policy in PEERS:
        history = simulate(PEERS[policy](solved, seed), solved, workers, trainings)
    else:
        from benchmarks.search_quality.ours import search_with

        history = search_with(policy, solved, seed, workers, trainings)
    leaders, best = [], float("inf")
    for spent, params, score in history:
        if score is not None and score < best:
            best = score
            leaders.append([round(spent / solved.epochs, 3), round(solved.worth(params), 6)])
    return {"leaders": leaders}
