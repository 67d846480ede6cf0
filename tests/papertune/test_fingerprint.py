"""Which edits to a script change its fingerprint, and which do not."""

import argparse
import importlib
import io
import json
import logging
import os
import re
import subprocess
import sys
import threading
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from IPython.core.interactiveshell import InteractiveShell
from sklearn.linear_model import Ridge
from traitlets.config import Config

import papertune
from papertune.store.changes.fingerprint import changes, fingerprint, is_users_file

SCRIPT = '''
import argparse, contextlib, dataclasses, enum, functools, logging, threading, time
from pathlib import Path
import numpy as np
from numpy import tanh as squash
import network
from papertune import Options, Real, Space

RATE = 0.1
CONFIG = {"depth": 2, "unread": 5}
SHARED = {"momentum": 0.9}
TAGS = {"noun", "verb", "adjective", "adverb"}
WEIGHTS = np.arange(3)
FOLDER = Path("corpus")
HERE = Path(__file__).parent
BESIDE = HERE / "vectors"
RULES = {"up": lambda x: x + 1, "down": lambda x: x - 1}
args = argparse.Namespace(decay=0.5, verbose=False)
rng, unseeded, legacy = np.random.default_rng(7), np.random.default_rng(), np.random.RandomState(3)
START = time.time()
OUT = f"runs/{START}"
LOCK, LOG, STREAM = threading.Lock(), logging.getLogger(__name__), open(__file__)
STREAM.close()
CACHE, LOADED, HISTORY, STATS = {}, {}, [], {"calls": 0}
CALLS = 0
TABLE = None
space = Space({"x": Real([1, 2])})

@dataclasses.dataclass(frozen=True)
class Flags(Options):
    width: int = 8

options = Flags(trials=10, limit=100, width=16)

class Mode(enum.Enum):
    FAST = 1

@dataclasses.dataclass
class Shape:
    rows: int = 4

class Base:
    def bias(self):
        return 0.25

class Model(Base):
    """A model."""
    gain = 1.5

    def __init__(self, size):
        self.size, self.cache = size, {}

    @functools.cached_property
    def area(self):
        return self.size**2

    def predict(self, x):
        if x not in self.cache:
            self.cache[x] = self.area
        return self.cache[x] * self.gain + self.bias()

model = Model(6)

def memoised(function):
    answers = {}
    @functools.wraps(function)
    def wrapper(x):
        if x not in answers:
            answers[x] = function(x)
        return answers[x]
    return wrapper

@memoised
def cube(x):
    return x**3

@functools.lru_cache
def halve(x):
    return x / 2

@contextlib.contextmanager
def guard():
    yield "guarded"

def scaler(factor):
    count = 0
    def scale(x):
        nonlocal count
        count += 1
        return x * factor
    return scale

double, triple = scaler(2), scaler(3)

def helper(x, power=2, *, shift=0):
    return helper(x - 1) ** power if x > 0 else shift

def unused():
    return "unused"

def objective(trial: dict):
    """The loss."""
    global CALLS, TABLE
    from lazy.parts import penalty
    import lazy.extra as extra
    CALLS += 1
    STATS["calls"] += 1
    x = trial["x"]  # the only axis
    if TABLE is None:
        TABLE = np.ones(2)
    if x not in CACHE:
        CACHE[x] = cube(x) + halve(x) + helper(x) + double(x) - triple(x)
    if LOADED.get("rows") is None:
        LOADED["rows"] = [Shape().rows]
    for key in trial:
        SHARED[key] = 0.9
    HISTORY.append(rng.random() + unseeded.random() + legacy.rand())
    with LOCK, guard():
        LOG.debug("%s", [len(CACHE), START, OUT, STREAM, space, options, FOLDER, BESIDE, Mode.FAST])
    total = sum(RULES[name](x) for name in RULES if name in {"up", "down", "left"})
    total += RATE * CONFIG["depth"] * args.decay + len(TAGS) + squash(WEIGHTS).sum()
    total += network.build(**SHARED) + model.predict(x) + penalty(x) + extra.BONUS
    del SHARED["x"]
    return {"loss": total + CACHE[x] + LOADED["rows"][0]}
'''
PROJECT = {
    "script.py": SCRIPT,
    "network.py": (
        "LAYERS = 3\ndef build(**settings): return LAYERS * 10\ndef plot(): return 'plot'\n"
    ),
    "lazy/__init__.py": "",
    "lazy/parts.py": (
        "from .extra import floor\n"
        "STRENGTH = 0.01\n"
        "def penalty(x): return STRENGTH * floor(x)\n"
        "def spare(): return 'spare'\n"
    ),
    "lazy/extra.py": "BONUS = 11\ndef floor(x): return x // 1\n",
}
REPORT = """
import json
from papertune.store.changes.fingerprint import fingerprint
print(json.dumps(fingerprint(objective, {"tags": TAGS, "model": Model(1)})))
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def edited(old, new):
    assert sum(text.count(old) for text in PROJECT.values()) == 1
    return {name: text.replace(old, new) for name, text in PROJECT.items()}


def defined(text):
    namespace = {}
    exec(text, namespace)
    return namespace["objective"]


def data_hash(data):
    return fingerprint(None, data)["the data"]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Import a project's script from a new folder, in place of the previous project."""

    def forget():
        patch.undo()
        for name in list(sys.modules):
            if name.partition(".")[0] in ("script", "network", "lazy"):
                del sys.modules[name]

    def load_project(files):
        forget()
        patch.setattr(sys, "path", [str(write(tmp_path_factory.mktemp("p"), files)), *sys.path])
        return importlib.import_module("script")

    patch = pytest.MonkeyPatch()
    yield load_project
    forget()


@pytest.fixture(scope="module")
def original(load):
    return fingerprint(load(PROJECT).objective, None)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("total + CACHE[x]", "total - CACHE[x]", "function objective"),
        ("RATE = 0.1", "RATE = 0.2", "variable RATE"),
        ('"depth": 2', '"depth": 3', "variable CONFIG['depth']"),
        ('"momentum": 0.9', '"momentum": 0.8', "variable SHARED"),
        ('"noun", ', "", "variable TAGS"),
        ("arange(3)", "arange(4)", "variable WEIGHTS"),
        ('"corpus"', '"other"', "variable FOLDER"),
        ('"vectors"', '"glove"', "variable BESIDE"),
        ("x + 1", "x + 2", "function <lambda>"),
        ("x: x - 1", "x: x - 2", "function <lambda> #2"),
        ("decay=0.5", "decay=0.6", "variable args.decay"),
        ("default_rng(7)", "default_rng(8)", "variable rng"),
        ("RandomState(3)", "RandomState(4)", "variable legacy"),
        ("CALLS = 0", "CALLS = 5", "variable CALLS"),
        ("tanh as", "sin as", "variable squash"),
        ("limit=100", "limit=200", "variable options"),
        ("width=16", "width=32", "variable options"),
        ("rows: int = 4", "rows: int = 5", "class Shape"),
        ("FAST = 1", "FAST = 2", "class Mode"),
        ("0.25", "0.5", "function Base.bias"),
        ("gain = 1.5", "gain = 2.5", "class Model"),
        ("Model(6)", "Model(7)", "variable model"),
        ("size**2", "size**4", "function Model.area"),
        ("x**3", "x**4", "function cube"),
        ("= function(x)", "= -function(x)", "function memoised.wrapper"),
        ("x / 2", "x / 3", "function halve"),
        ('"guarded"', "None", "function guard"),
        ("scaler(2), scaler(3)", "scaler(3), scaler(2)", "variable factor"),
        ("power=2", "power=3", "function helper"),
        ("shift=0", "shift=1", "function helper"),
        ("LAYERS * 10", "LAYERS * 20", "function network.build"),
        ("LAYERS = 3", "LAYERS = 4", "variable network.LAYERS"),
    ],
)
def test_an_edit_is_named(load, original, old, new, part):
    found = changes(original, fingerprint(load(edited(old, new)).objective, None))
    assert f"{part} has changed" in found
    assert len(found) <= 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# the only axis", "# an axis\n\n"),
        ('"""The loss."""', ""),
        ("A model.", "The model."),
        ("RATE = 0.1", "\n\nRATE = (\n    1e-1\n)"),
        ("HISTORY.append(", "(HISTORY\n  ).append("),
        ("trial: dict", "trial"),
        ('"unused"', "RATE"),
        ("def unused", "def extra(): return 1\ndef unused"),
        ("'plot'", "'figure'"),
        ('"unread": 5', '"unread": 6'),
        ("verbose=False", "verbose=True"),
        ("Real([1, 2])", "Real([1, 2, 3])"),
        ("trials=10", "trials=20, time_budget='1h'"),
        ("width: int = 8", "width: int = 8\n    trials: int = 50"),
    ],
)
def test_an_edit_is_no_change(load, original, old, new):
    assert changes(original, fingerprint(load(edited(old, new)).objective, None)) == []


def test_a_new_token_is_no_change(monkeypatch):
    def hashes(token):
        monkeypatch.setenv("WANDB_API_KEY", token)
        return fingerprint(lambda trial: token, {"key": token})

    assert hashes("made-up-one") == hashes("made-up-two")


def test_only_the_settings_that_it_reads_count():
    def hashes(rate, trials):
        settings = type("Settings", (), {"rate": rate, "trials": trials})
        return fingerprint(lambda trial: settings.rate, None)

    assert hashes(1, 10) == hashes(1, 20) != hashes(2, 10)


def test_calling_the_objective_is_no_change(load):
    script = load(PROJECT)
    before = fingerprint(script.objective, None)
    for x in (1, 2):
        script.objective({"x": x})
    assert changes(before, fingerprint(script.objective, None)) == []


def test_the_loaded_code_counts_and_not_the_file(load):
    script = load(PROJECT)
    before = fingerprint(script.objective, None)
    Path(script.__file__).write_text("# A new first line.\n" + SCRIPT)
    assert changes(before, fingerprint(script.objective, None)) == []

    files = edited("x**3", "x**4")
    Path(script.__file__).write_text(files["script.py"])
    stale = fingerprint(script.objective, None)
    assert changes(stale, fingerprint(load(files).objective, None)) == ["function cube has changed"]


def run_python(folder, hash_seed, *arguments, stdin=None):
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    command = [sys.executable, *arguments]
    output = subprocess.check_output(command, cwd=folder, env=environment, input=stdin, text=True)
    return json.loads(output)


@pytest.mark.slow
def test_the_process_and_the_place_are_no_change(tmp_path):
    files = PROJECT | {"script.py": SCRIPT + REPORT}
    first = run_python(write(tmp_path / "here", files), 1, "script.py")
    moved = write(tmp_path / "there", files)
    assert changes(first, run_python(tmp_path, 2, moved / "script.py")) == []
    assert changes(first, run_python(moved, 4, "-c", "import script")) == []


@pytest.mark.slow
def test_a_script_without_a_file(tmp_path):
    write(tmp_path, PROJECT)
    text = SCRIPT.replace("__file__", "'network.py'").replace("time.time()", "0") + REPORT
    first = run_python(tmp_path, 1, "-c", text)
    reworded = text.replace("The loss.", "Loss.").replace("# the only axis", "\n")
    second = run_python(tmp_path, 2, "-", stdin=reworded.replace("x**3", "x**4"))
    assert changes(first, second) == ["function cube has changed"]


@pytest.mark.parametrize(
    "text",
    [
        "objective = lambda trial: VALUE",
        "def objective(trial): return dict(keyVALUE=0)",
        "def objective(trial): return [x in {'a', 'VALUE'} for x in trial]",
        "objective = (lambda size: lambda trial: size)(VALUE)",
        "from functools import partial\nobjective = partial(lambda trial, n: n, n=VALUE)",
        "class A:\n def f(self, trial): return self.n\na = A(); a.n = VALUE; objective = a.f",
        "class A:\n def __call__(self, trial): return VALUE\nobjective = A()",
        "class A:\n @staticmethod\n def f(): return VALUE\nobjective = lambda trial: A.f()",
        "import torch\nobjective = torch.no_grad()(lambda trial: VALUE)",
        "import numpy\nobjective = numpy.vectorize(lambda trial: VALUE)",
        "import pydantic\nclass A(pydantic.BaseModel):\n n: int = VALUE\nobjective = lambda t: A()",
        "import typing\nclass A(typing.NamedTuple):\n n: int = VALUE\nobjective = lambda t: A()",
        "X = [VALUE]\ndef objective(trial):\n global X\n X = tuple(X)",
        "C = {'n': VALUE}\ndef objective(trial):\n if trial: C['n'] = 0\n return C['n']",
        "C = {'n': VALUE}\ndef objective(trial):\n C.update(trial)\n return C['n']",
        "C = {'n': [VALUE]}\ndef objective(trial):\n return C.get('n')",
        "C = {'n': VALUE}\ndef objective(trial):\n return C[trial]",
        "def f():\n global N\n N = VALUE\nf()\nobjective = lambda trial: N",
        "def objective(trial, n=VALUE, sizes=[]):\n n += 1",
        "def objective(trial, sizes=[VALUE]):\n sizes = list(sizes)\n sizes.append(0)",
        "C = {'n1': VALUE}\nobjective = lambda trial: C.get(f'n{trial}')",
        "import argparse\nA = argparse.Namespace(add=VALUE)\nobjective = lambda trial: A.add",
        "def f(): return VALUE\nobjective = lambda trial: globals()[trial]()",
        "def f(): return f.n\nf.n = VALUE\nobjective = lambda trial: f()",
    ],
)
def test_each_kind_of_objective(text):
    first, again, other = (
        fingerprint(defined(text.replace("VALUE", value)), None) for value in "112"
    )
    assert first == again
    assert first != other


def test_a_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))

    def after(*cells):
        for cell in cells:
            shell.run_cell(cell, store_history=True).raise_error()
        return fingerprint(shell.user_ns["objective"], None)

    setup = "import math\nCACHE = {}\nRATE = 0.1"
    model = "class Model:\n    def score(self, x): return math.sqrt(x) * RATE"
    objective = (
        "def objective(x):\n    if x not in CACHE: CACHE[x] = Model().score(x)\n    return CACHE[x]"
    )
    first = after(setup, model, objective)
    assert after("objective(4)", model, "# Again.\n" + objective) == first
    assert after("\n".join([setup, model, objective])) == first
    assert changes(first, after("RATE = 0.2")) == ["variable RATE has changed"]
    redefined = after(setup, model.replace("sqrt", "exp"))
    assert changes(first, redefined) == ["function Model.score has changed"]


@dataclass
class Split:
    rows: object


class Slotted:
    __slots__ = ("lock", "rows")

    def __init__(self, rows):
        self.rows, self.lock = rows, threading.Lock()


def cyclic(n):
    items = [n]
    items.append({"self": items})
    return items


def deep(n):
    for _ in range(5000):
        n = [n]
    return n


def one_in_many(n):
    array = np.zeros((1000, 1000))
    array[501, 499] = n
    return array[:, 1::2]


DATA = {
    "strided array": one_in_many,
    "shape": lambda n: np.zeros(4).reshape(n, -1),
    "dtype": lambda n: np.zeros(2, ["int32", "float32"][n - 1]),
    "objects": lambda n: np.array([{"a"}, [n]], dtype=object),
    "records": lambda n: np.array([(1, n)], dtype=np.dtype("i1, f8", align=True)),
    "mask": lambda n: np.ma.array([1, 2], mask=[False, n == 1]),
    "frame": lambda n: pd.DataFrame({"x": [1.0, None], "words": [["a"], [n]]}),
    "columns": lambda n: pd.DataFrame({f"x{n}": [1]}),
    "index": lambda n: pd.Series([1], index=pd.MultiIndex.from_tuples([("a", n)])),
    "text": lambda n: pd.Series([str(n), None], dtype="string"),
    "categories": lambda n: pd.Series(["a", str(n)], dtype="category"),
    "dates": lambda n: pd.Series(pd.date_range(f"2020-01-0{n}", periods=2, tz="UTC")),
    "sparse": lambda n: scipy.sparse.coo_array(([1.0], ([0], [n])), shape=(3, 3)),
    "tensor": lambda n: torch.full((2,), float(n), dtype=torch.bfloat16, requires_grad=True),
    "sparse tensor": lambda n: (torch.eye(2) * n).to_sparse(),
    "torch dataset": lambda n: torch.utils.data.TensorDataset(torch.tensor([n])),
    "torch module": lambda n: torch.nn.Sequential(torch.nn.Dropout(n / 10)),
    "estimator": lambda n: Ridge(alpha=n),
    "long list": lambda n: [0] * 50_000 + [n] + [0] * 50_000,
    "many rows": lambda n: [[("a", i), ("b", n if i == 1500 else 0)] for i in range(2500)],
    "large dict": lambda n: {str(i): n if i == 1500 else 0 for i in range(2500)},
    "large set": lambda n: set(range(2500)) - {n},
    "no elements": lambda n: np.zeros((0, n)),
    "numpy scalar": lambda n: np.datetime64(n, "D"),
    "number type": lambda n: [1, 1.0][n - 1],
    "set": lambda n: {("a", n), frozenset("bc")},
    "ordered dict": lambda n: OrderedDict.fromkeys([n, 3 - n]),
    "default dict": lambda n: defaultdict(list, a=[n]),
    "named tuple": lambda n: namedtuple("Pair", "x y")(0, n),
    "namespace": lambda n: argparse.Namespace(rate=n),
    "dataclass": Split,
    "slots": Slotted,
    "pattern": lambda n: re.compile("a" * n),
    "bytes": lambda n: (bytearray([n]), io.BytesIO(b"a")),
    "cycle": cyclic,
    "deep": deep,
}


@pytest.mark.parametrize("make", DATA.values(), ids=DATA)
def test_data_counts_by_content(make):
    assert data_hash(make(1)) == data_hash(make(1))
    assert data_hash(make(1)) != data_hash(make(2))


def test_layout_and_sharing_are_no_change():
    grid, row = np.arange(6.0).reshape(2, 3), ["a", 1]
    assert data_hash(grid) == data_hash(np.asfortranarray(grid))
    assert data_hash(scipy.sparse.csr_array(grid)) == data_hash(scipy.sparse.csc_array(grid))
    assert data_hash([row, row]) == data_hash([row, list(row)])
    assert data_hash({"a": 1, "b": 2}) == data_hash({"b": 2, "a": 1})


def test_odd_objects_do_not_hide_their_neighbours():
    class Broken:
        def __getattribute__(self, name):
            raise RuntimeError(name)

    class Endless:
        def __getattr__(self, name):
            return Endless()

    def hashes(n):
        odd = [Broken(), Endless(), threading.Lock(), logging.getLogger(), sys.stdout, iter([])]
        broken, endless, *_ = odd
        return fingerprint(lambda trial: (broken.a, endless.b, odd, n), [*odd, n])

    assert hashes(1) == hashes(1)
    assert changes(hashes(1), hashes(2)) == ["the data has changed", "variable n has changed"]
    assert "the objective" in fingerprint(Broken(), None)


def test_whose_file_it_is(tmp_path):
    assert all(map(is_users_file, [__file__, tmp_path / "papertune" / "job.py", "<string>"]))
    others = [json.__file__, np.__file__, papertune.__file__, "<frozen runpy>", "ray/_raylet.pyx"]
    assert not any(map(is_users_file, others))
