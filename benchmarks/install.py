"""What an install costs, whether it leaves old libraries alone, and whether it then works.

python -m benchmarks.install cost [--revision COMMIT] [--beside REQUIREMENT]
python -m benchmarks.install oldest FOLDER [--source wheel|git] [--python PYTHON]
python -m benchmarks.install use FOLDER [--whole-grid] [--no-dashboard]

The first two install a commit of this repository, and need a package index; `oldest` needs uv as
well. `use` needs no network.
"""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Literal

import tyro

REPOSITORY = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

PROGRAM = """
import sys
from models import loss

for epoch in range(1, 5):
    print(f"epoch {epoch}: val_loss={loss(*map(float, sys.argv[1:])) + 1 / epoch}")
"""
MODELS = "def loss(x, seed): return (x - 1.3) ** 2 + seed / 1000"
SWEEP = "--set x=0.0..4.0 --metric val_loss:min --epochs 4 --trials 12 --confirm 2"
SMALL_GRID = (
    "--set mode=scl --set units=100 --set spectral_radius=1 --set input_scaling=1 "
    "--set leak_rate=0.1,0.3 --confirm 2"
)


def cost(revision: str = "HEAD", beside: str = ""):
    """Install into an empty environment with pip, and print the size and the time.

    Args:
        revision: The commit.
        beside: One more requirement, such as a CPU build of torch.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = new_environment(folder, sys.executable)
        size, packages = size_of(folder), len(installed(python))
        wall, cpu = time.monotonic(), children_cpu()
        call(python, "-m", "pip", "install", "--quiet", git_url(revision), *beside.split())
        wall, cpu = time.monotonic() - wall, children_cpu() - cpu
        versions = installed(python)
        print(
            f"{len(versions) - packages} packages, {(size_of(folder) - size) / 1e6:,.0f} MB, "
            f"{wall:.0f} s, {cpu:.0f} CPU s; torch: {versions.get('torch')}"
        )


def oldest(folder: Path, /, source: Literal["wheel", "git"] = "git", python: str = sys.executable):
    """Make an environment of the oldest supported libraries, and pip-install papertune into it.

    Args:
        folder: A new folder for the environment.
        source: What pip is given: a wheel built from HEAD, or HEAD's git URL.
        python: The interpreter. Where a lower bound has no wheel for it, the next release is taken.
    """
    python = new_environment(folder, python)
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    libraries = [each for each in project["dependencies"] if not each.startswith("ray[")]
    lowest = "--resolution lowest-direct --only-binary :all: --no-binary pylatexenc"
    call("uv", "pip", "install", "--quiet", "--python", python, *lowest.split(), *libraries)
    before = installed(python)
    names = [re.match(r"[\w-]+", each)[0] for each in libraries]
    print(
        call(python, "--version").strip(), *(f"{name} {before[name]}" for name in names), sep=", "
    )

    wanted = git_url("HEAD")
    if source == "wheel":
        call(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, wanted)
        [wanted] = folder.glob("papertune-*.whl")
    call(python, "-m", "pip", "install", "--quiet", wanted)
    after = installed(python)
    replaced = [f"{n} {v} by {after.get(n)}" for n, v in before.items() if after.get(n) != v]
    if replaced or "torch" in after:
        sys.exit(f"replaced: {', '.join(replaced) or 'none'}; torch: {after.get('torch')}")
    print(f"From {source}: none of {len(before)} packages replaced; now there are {len(after)}")


def use(folder: Path, /, whole_grid: bool = False, dashboard: bool = True):
    """Run a sweep and the main job there, in a project that has its own models/ and analysis/.

    Args:
        folder: An environment that `oldest` made.
        whole_grid: Run the main job as `make run` does, not a small part of its grid.
        dashboard: Start Ray's dashboard, which can take longer than Ray allows on a busy machine.
    """
    papertune, python = (folder.absolute() / "bin" / name for name in ("papertune", "python"))
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        (project / "train.py").write_text(PROGRAM)
        for package in ("models", "analysis"):
            (project / package).mkdir()
            (project / package / "__init__.py").write_text(MODELS)
        commands = {
            "sweep": [*SWEEP.split(), "--", python, "train.py", "{x}", "{seed}"],
            "esn-grid": [] if whole_grid else SMALL_GRID.split(),
        }
        for command, flags in commands.items():
            common = ["--out", f"runs/{command}", "--dashboard" if dashboard else "--no-dashboard"]
            call(papertune, command, *common, *flags, cwd=project)
            print(f"{command}: {checked(project / 'runs' / command)}")


def checked(run):
    [group, *_] = groups = json.loads((run / "summary.json").read_text())["groups"]
    statuses = [
        json.loads(line)["status"] for line in (run / "trials.jsonl").read_text().splitlines()
    ]
    assert all(each["finished"] for each in groups), groups
    assert "failed" not in statuses, statuses
    assert (run / "report.html").is_file()
    assert list(run.glob("figures/*.pdf"))
    return f"{len(statuses)} trials, none failed; the winner is {group['best']}"


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\n{command[0]} ended with status {done.returncode}")
    return done.stdout


def new_environment(folder, python):
    folder.mkdir(exist_ok=True)
    if any(folder.iterdir()):
        sys.exit(f"{folder} is not empty")
    call(python, "-m", "venv", folder)
    return folder / "bin/python"


def git_url(revision):
    commit = call("git", "rev-parse", revision, cwd=REPOSITORY).strip()
    return f"git+{REPOSITORY.as_uri()}@{commit}"


def installed(python):
    listed = json.loads(call(python, "-m", "pip", "list", "--format", "json"))
    return {each["name"].lower().replace("_", "-"): each["version"] for each in listed}


def size_of(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"cost": cost, "oldest": oldest, "use": use})
