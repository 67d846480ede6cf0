"""The objective and the data on their way to the workers. Importing this loads no Ray."""

import inspect
import sys
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from papertune.runner.trial.execute import Work
from papertune.spec.errors import InputError
from papertune.spec.job import Job


@dataclass(frozen=True)
class Payload:
    """The work, with a way to find the script's functions and classes that travel with it.

    Attributes:
        script_function: an empty function of the script's. Functions that are pickled together
            share their globals again afterwards, so its own then hold all that the objective uses.
    """

    work: Work
    script_function: FunctionType

    @classmethod
    def of(cls, work: Work) -> "Payload":
        return cls(work, FunctionType((lambda: None).__code__, vars(sys.modules["__main__"])))

    def install_script(self) -> None:
        """Make them this process's `__main__`, where pickle and multiprocessing look for them."""
        script = ModuleType("__main__")
        vars(script).update(self.script_function.__globals__)
        sys.modules["__main__"] = script


def check_picklable(job: Job) -> None:
    """Find out before Ray starts, and name the variable that is to blame."""
    if problem := _problem_with(job.data):
        raise InputError(f"the data must be picklable, to reach the workers: {problem}")
    if not (problem := _problem_with(job.objective)):
        return
    if inspect.isfunction(job.objective):
        used = inspect.getclosurevars(job.objective)
        variables = {**used.globals, **used.nonlocals}
        if culprits := [name for name, value in variables.items() if _problem_with(value)]:
            problem += f", which it reaches through {', '.join(culprits)}"
    raise InputError(
        f"the objective must be picklable, to reach the workers: {problem}. "
        "Create that inside the objective, or run with --debug"
    )


def _problem_with(value: Any) -> str:
    """Ray's own pickler knows Ray's objects, which can exist only once Ray is loaded."""
    pickler = sys.modules.get("ray.cloudpickle", cloudpickle)
    try:
        pickler.dump(value, _Nowhere(), protocol=5, buffer_callback=lambda _: None)
    except Exception as error:
        return str(error)
    return ""


class _Nowhere:
    def write(self, _: Any) -> None:
        """The bytes are not needed."""
