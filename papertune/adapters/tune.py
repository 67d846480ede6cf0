"""One of Ray Tune's trainables as an objective. Importing this loads no Ray."""

import copy
import inspect
import tempfile
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

from papertune.adapters.tune_session import EnoughEpochs, TuneSession, active
from papertune.spec.errors import InputError, TrialError
from papertune.spec.trial import Adapted, Metrics, Objective, Trial

MOST_STEPS_WITHOUT_EPOCHS = 1000


def from_tune(trainable: Callable[..., Any]) -> Objective:
    """An objective that runs a function written for Tune, or a `Trainable` class, unedited.

    Each report, or step, is an epoch, and the best one counts. Where the job has `epochs`, a
    trainable that goes on after that many is ended. Its checkpoints let an interrupted trial go
    on, and that of the best epoch is the saved model.

    Example:
        >>> from ray import tune
        >>> def trainable(config):
        ...     for step in (1, 2):
        ...         tune.report({"loss": config["rate"] / step})
        >>> from_tune(trainable)(Trial(params={"rate": 1}, on_report=print))
        1 {'loss': 1.0}
        2 {'loss': 0.5}
    """
    if not callable(trainable):
        raise InputError(f"from_tune takes a function or a Trainable class, not {trainable!r}")
    inner, parameters = _without_wrappers(trainable)
    if inspect.isclass(inner) and not hasattr(inner, "step"):
        raise InputError(f"from_tune: the class {inner.__name__} is not a tune.Trainable")
    objective = partial(_run_class if inspect.isclass(inner) else _run_function, inner, parameters)
    gpus = _gpus_in(_resources_of(trainable) or _resources_of(inner))
    vars(objective)["adapted"] = Adapted(takes_epochs=True, is_trainable=True, gpus_per_trial=gpus)
    return objective


def _resources_of(trainable: Any) -> Any:
    """What `tune.with_resources` was given, if anything."""
    request = getattr(trainable, "default_resource_request", None)
    if getattr(request, "__qualname__", "").startswith("with_resources."):
        return inspect.getclosurevars(request.__func__).nonlocals["pgf"]  # type: ignore[union-attr]
    return getattr(trainable, "_resources", None)


def _gpus_in(resources: Any) -> float:
    """A job has a default for its trials' GPUs, but only a flag for their CPUs."""
    asked = getattr(resources, "required_resources", {})
    if resources is not None and (not asked or asked.get("CPU", 1) != 1):
        warnings.warn(
            "from_tune takes only a fixed number of GPUs from tune.with_resources; for the rest, "
            "give --cpus-per-trial and --gpus-per-trial",
            stacklevel=3,
        )
    return float(asked.get("GPU", 0))


def _without_wrappers(trainable: Any) -> tuple[Any, dict[str, Any]]:
    """What `tune.with_parameters` has wrapped, and those parameters.

    The wrapper keeps them in one Ray's object store, where neither the fingerprint nor a later
    run could find them.
    """
    name = getattr(trainable, "__qualname__", "")
    if name == "with_resources.<locals>.ResourceTrainable":
        return _without_wrappers(trainable.__base__)
    if not name.startswith("with_parameters.<locals>."):
        return trainable, {}
    is_class = inspect.isclass(trainable)
    held = inspect.getclosurevars(trainable.setup if is_class else trainable).nonlocals
    registry, prefix = held["parameter_registry"], held["prefix"]
    parameters = {key: registry.get(prefix + key) for key in sorted(held["keys"])}
    inner, more = _without_wrappers(trainable.__base__ if is_class else held["trainable"])
    return inner, more | parameters


class _Config(dict[str, Any]):
    """The parameters. It also answers for "seed", "epochs" and "fold", which are the trial's own.

    Those are fetched only when they are asked for, so that a fold that is never read shows.
    """

    def __init__(self, params: Mapping[str, Any], own: Mapping[str, Callable[[], Any]]) -> None:
        super().__init__(params)
        self._own = own

    def __missing__(self, key: str) -> Any:
        return self._own[key]()

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self or key in self._own else default

    def __reduce__(self) -> Any:
        """Saved with a model it is a plain dict, which loads without papertune."""
        return dict, (dict(self),)

    def __deepcopy__(self, memo: Any) -> "_Config":
        return _Config(copy.deepcopy(dict(self), memo), self._own)


def _config_of(trial: Trial, session: TuneSession) -> _Config:
    limit = session.limit
    epochs = {"epochs": lambda: limit} if limit else {}
    fold = {"fold": lambda: trial.fold} if trial.folds > 1 else {}
    return _Config(trial.params, {"seed": lambda: trial.seed, **epochs, **fold})


def _run_function(function: Any, parameters: dict[str, Any], trial: Trial) -> Metrics | None:
    with active(trial) as session:
        try:
            returned = function(_config_of(trial, session), **parameters)
            if inspect.isgenerator(returned):
                for each in returned:
                    session.report(session.as_metrics(each))
                returned = None
        except EnoughEpochs:
            returned = None
        return session.finish(returned)


def _run_class(kind: Any, parameters: dict[str, Any], trial: Trial) -> Metrics | None:
    from ray import tune

    can_save = kind.save_checkpoint is not tune.Trainable.save_checkpoint
    with active(trial) as session:
        instance = _instance(kind, parameters, _config_of(trial, session), session.trial_dir)
        try:
            if can_save and (checkpoint := session.loaded_checkpoint):
                instance.restore(checkpoint)
                instance._iteration = session.epoch
            while not session.is_over:
                if not session.limit and session.epoch >= MOST_STEPS_WITHOUT_EPOCHS:
                    raise TrialError(
                        f"{kind.__name__} was not done after {MOST_STEPS_WITHOUT_EPOCHS} steps. "
                        "Say how many it takes, with the job's `epochs` or --epochs",
                        fault="no epochs",
                    )
                instance.train()
                with tempfile.TemporaryDirectory() as folder:
                    saved = instance.save(folder).checkpoint if can_save else None
                    session.report(instance.last_step, checkpoint=saved)
        finally:
            instance.stop()
        return session.finish(None)


def _instance(kind: Any, parameters: dict[str, Any], config: _Config, folder: str) -> Any:
    import ray

    def setup(self: Any, given: dict[str, Any]) -> None:
        kind.setup(self, given, **parameters)

    def step(self: Any) -> Any:
        self.last_step = kind.step(self)  # before Tune adds its own two dozen keys
        return self.last_step

    def use_own_folder(self: Any) -> None:
        self._logdir = folder

    methods = {"setup": setup, "step": step, "_setup_logdir": use_own_folder}
    # Without a Ray to ask, a Trainable would probe a public address to learn its own.
    offline = patch("ray.util.get_node_ip_address", return_value="127.0.0.1")
    with nullcontext() if ray.is_initialized() else offline:
        return type(kind.__name__, (kind,), methods)(config=config)
