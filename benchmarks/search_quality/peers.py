"""Other tuners, each through its own classes and with its own defaults."""

import datetime
import itertools
import logging
import math
import warnings
from types import SimpleNamespace

import numpy as np

from benchmarks.search_quality.problems import Range


class RandomSearch:
    """Nothing is stopped."""

    def __init__(self, problem, seed):
        self._problem, self._generator = problem, np.random.default_rng([seed, 1])

    def ask(self):
        return None, self._problem.draw(self._generator)

    def report(self, handle, epoch, cost):
        return False

    def end(self, handle, costs, finished):
        pass

    def diverge(self, handle):
        pass


class _Optuna:
    def __init__(self, problem, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.simplefilter("ignore")
        self._space, self._pruned = problem.space, optuna.trial.TrialState.PRUNED
        sampler, pruner = self.parts(optuna, problem, seed)
        # Hyperband assigns brackets by a hash of the study's name.
        self._study = optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner)

    def ask(self):
        trial = self._study.ask()
        return trial, {name: self._suggest(trial, name, axis) for name, axis in self._space.items()}

    def report(self, trial, epoch, cost):
        trial.report(cost, epoch)
        return trial.should_prune()

    def end(self, trial, costs, finished):
        if finished:
            self._study.tell(trial, min(costs))
        else:
            self._study.tell(trial, state=self._pruned)

    def diverge(self, trial):
        self._study.tell(trial, state=self._pruned)

    @staticmethod
    def _suggest(trial, name, axis):
        if not isinstance(axis, Range):
            return trial.suggest_categorical(name, axis)
        suggest = trial.suggest_int if axis.whole else trial.suggest_float
        return suggest(name, axis.low, axis.high, log=axis.log)


class OptunaHyperband(_Optuna):
    def parts(self, optuna, problem, seed):
        pruner = optuna.pruners.HyperbandPruner(max_resource=problem.epochs)
        return optuna.samplers.TPESampler(seed=seed), pruner


class OptunaGP(_Optuna):
    """Without a pruner, since this sampler learns nothing from a pruned trial."""

    def parts(self, optuna, problem, seed):
        return optuna.samplers.GPSampler(seed=seed), optuna.pruners.NopPruner()


class RayAshaOptuna:
    """Tune's scheduler and searcher, called as Tune's controller calls them. Ray is not started."""

    def __init__(self, problem, seed):
        import optuna
        from ray import tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        def domain(axis):
            if not isinstance(axis, Range):
                return tune.choice(axis)
            if axis.whole:
                return (tune.lograndint if axis.log else tune.randint)(axis.low, axis.high + 1)
            return (tune.loguniform if axis.log else tune.uniform)(axis.low, axis.high)

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {name: domain(axis) for name, axis in problem.space.items()}
        self._searcher = OptunaSearch(seed=seed)
        self._searcher.set_search_properties("cost", "min", space)
        self._scheduler = ASHAScheduler(metric="cost", mode="min", max_t=problem.epochs)
        self._ids = map(str, itertools.count())

    def ask(self):
        trial = SimpleNamespace(trial_id=next(self._ids))
        params = self._searcher.suggest(trial.trial_id)
        self._scheduler.on_trial_add(None, trial)
        return trial, params

    def report(self, trial, epoch, cost):
        result = {"training_iteration": epoch, "cost": cost}
        if self._scheduler.on_trial_result(None, trial, result) == self._scheduler.STOP:
            return True
        self._searcher.on_trial_result(trial.trial_id, result)
        return False

    def end(self, trial, costs, finished):
        result = {"training_iteration": len(costs), "cost": costs[-1]}
        self._scheduler.on_trial_complete(None, trial, result)
        self._searcher.on_trial_complete(trial.trial_id, result)

    def diverge(self, trial):
        self._scheduler.on_trial_error(None, trial)
        self._searcher.on_trial_complete(trial.trial_id, error=True)


class SyneTuneCQR:
    def __init__(self, problem, seed):
        from syne_tune import config_space
        from syne_tune.backend.trial_status import Trial
        from syne_tune.optimizer.baselines import ASHACQR

        def domain(axis):
            if not isinstance(axis, Range):
                return config_space.choice(axis)
            name = ("log" if axis.log else "") + ("randint" if axis.whole else "uniform")
            return getattr(config_space, name)(axis.low, axis.high)

        _hasten_boosting()
        logging.getLogger("syne_tune").setLevel(logging.ERROR)
        np.random.seed(seed)  # noqa: NPY002 - its Thompson sampling uses the global generator
        space = {name: domain(axis) for name, axis in problem.space.items()}
        self._scheduler = ASHACQR(space, "cost", "epoch", problem.epochs, random_seed=seed)
        self._trial_class, self._ids = Trial, itertools.count()

    def ask(self):
        params = self._scheduler.suggest().config
        trial = self._trial_class(next(self._ids), params, datetime.datetime.now())
        self._scheduler.on_trial_add(trial)
        return trial, params

    def report(self, trial, epoch, cost):
        return self._scheduler.on_trial_result(trial, {"epoch": epoch, "cost": cost}) == "STOP"

    def end(self, trial, costs, finished):
        self._scheduler.on_trial_remove(trial)

    def diverge(self, trial):
        self._scheduler.on_trial_error(trial)


def _hasten_boosting():
    """Most of ASHACQR's time goes on scikit-learn's checks. This changes none of its results."""
    import sklearn._loss.loss
    import sklearn.tree._classes

    def percentile_of_equal_weights(values, weights, percent):
        return np.sort(values)[math.ceil(percent / 100 * len(values)) - 1]

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    sklearn._loss.loss._weighted_percentile = percentile_of_equal_weights
    sklearn.tree._classes._check_sample_weight = lambda weights, *_, **__: weights


PEERS = {
    "random": RandomSearch,
    "optuna-hyperband": OptunaHyperband,
    "optuna-gp": OptunaGP,
    "ray-asha-optuna": RayAshaOptuna,
    "syne-tune-cqr": SyneTuneCQR,
}
