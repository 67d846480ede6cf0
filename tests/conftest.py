import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from papertune.runner.ray.backend import TuneBackend

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Collecting the tests imports millions of objects, which every full garbage collection would visit.
gc.disable()


_NO_RAY = "a test that starts or uses Ray needs @pytest.mark.slow"
_SLOW_FIXTURES = {"shared_ray", "own_process", "real_data"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is in the quick tier unless it is marked slow, or uses one of these fixtures."""
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Keep Ray from the quick tier, also in child processes.

    Ray reads this port before it starts any process, and fails with the text as its message.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("slow"):
            patch.setenv("RAY_GCS_SERVER_PORT", _NO_RAY)
            patch.setattr(TuneBackend, "run", lambda *_: pytest.fail(_NO_RAY))
        return (yield)


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The arrays are tiny, and a spare thread spins on a core that the other process needs."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    threadpool_limits(1)


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """No test cuts the power, and a sync takes longer than most of their trials."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def render():
    """Rendering takes most of a report's time, so figures are made, but their files left empty.

    Gives the real function. Jobs in processes of their own use that too.
    """
    from papertune.report.figures import picture

    real = picture.render
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture, "render", lambda figure: (b"", b""))
        yield real


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PAPERTUNE_DATA"):
        pytest.skip("needs the real data: set PAPERTUNE_DATA to its folder")
    return Path(os.environ["PAPERTUNE_DATA"]).resolve()


@pytest.fixture(scope="session")
def esn_data(real_data):
    if not (real_data / "esn").is_dir():
        pytest.skip("needs `papertune data fetch esn`")
    return real_data / "esn"


@pytest.fixture(scope="session")
def shared_ray():
    """One Ray for all the jobs that run inside the test process."""
    from papertune.runner.machine import cpu_count
    from papertune.runner.ray.local import local_ray
    from papertune.runner.scratch import scratch_folder
    from papertune.spec.flags.resources import Node

    machine = Node(cpu_count(), gpus=0)
    with scratch_folder() as scratch, local_ray(machine, scratch, threads=1, dashboard=False):
        yield


@pytest.fixture(scope="module")
def without_ray():
    """Commands run their trials in this process, where a Ray worker takes seconds to start.

    As on a worker, the objective and the data are unpickled copies, whose arrays are read-only.
    """
    from papertune.runner.in_process import InProcessBackend

    class PicklingBackend(InProcessBackend):
        def run(self, agenda):
            for session in agenda.sessions:
                buffers = []
                pickled = cloudpickle.dumps(session.work, 5, buffer_callback=buffers.append)
                session.work = pickle.loads(pickled, buffers=map(bytes, buffers))
            super().run(agenda)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("papertune.launch.TuneBackend", lambda *_, **__: PicklingBackend())
        yield


@pytest.fixture
def own_process():
    """Call a test module's function on some paths in a new process, where no Ray is running."""

    def call(function, *paths, status=0):
        program = (
            f"import sys, pathlib, {function.__module__} as module; "
            f"module.{function.__name__}(*map(pathlib.Path, sys.argv[1:]))"
        )
        command, root = [sys.executable, "-c", program, *paths], Path(__file__).parents[1]
        result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=400)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout

    return call


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where PAPERTUNE_NO_SKIPS is set, as in CI, a test that would skip fails."""
    report = yield
    if report.skipped and os.environ.get("PAPERTUNE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
