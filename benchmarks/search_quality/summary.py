"""Tables and a figure from the searches that have run."""

from collections import defaultdict

import numpy as np
from scipy.stats import rankdata, t

from benchmarks.search_quality.problems import problem
from benchmarks.search_quality.searches import TRAININGS

NAMES = {
    "default": "papertune",
    "tpe-asha": "papertune, `--sampler tpe --scheduler asha`",
    "random": "random search",
    "optuna-hyperband": "Optuna, TPE with Hyperband",
    "optuna-gp": "Optuna, GPSampler",
    "ray-asha-optuna": "Ray, ASHA with OptunaSearch",
    "syne-tune-cqr": "Syne Tune, ASHACQR",
}
FAMILIES = {
    "lcbench": "LCBench",
    "taskset": "TaskSet",
    "slow": "slow starters (generated)",
    "fcnet": "FCNet",
    "hpobench": "HPOBench",
    "alexnet": "AlexNet",
    "mlp": "MLP",
    "translation": "translation",
    "text": "text",
    "meter": "`meter-replay`",
}
MAIN = ("lcbench", "taskset")


class Results:
    """Regret is 0 at the best score known for a task, and 1 at its median."""

    def __init__(self, rows):
        self._rows, self._scales = defaultdict(lambda: defaultdict(list)), {}
        found = defaultdict(list)
        for row in rows:
            self._rows[row["policy"], row["family"], row["workers"]][row["task"]].append(row)
            found[row["family"], row["task"]] += [score for _, score in row["leaders"]]
        for task, scores in found.items():
            sample = problem(*task).sample_scores
            self._scales[task] = min(*sample, *scores), np.median(sample)

    def policies(self, family, workers):
        return [policy for policy in NAMES if (policy, family, workers) in self._rows]

    def searches(self, policy, family, workers=1):
        """By task."""
        return self._rows[policy, family, workers]

    def regret(self, row, trainings):
        """A search in which no trial has finished yet counts as the median."""
        best, median = self._scales[row["family"], row["task"]]
        scores = [score for spent, score in row["leaders"] if spent <= trainings]
        return (scores[-1] - best) / (median - best) if scores else 1

    def by_task(self, policy, family, trainings, workers=1):
        tasks = sorted(self.searches(policy, family, workers).items())
        return [[self.regret(row, trainings) for row in rows] for _, rows in tasks]


def mean_and_half_width(by_task):
    """Of a 95% interval for these tasks; where each has one search, for tasks like them."""
    means = [np.mean(values) for values in by_task]
    if min(map(len, by_task)) > 1:
        variances = [np.var(values, ddof=1) / len(values) for values in by_task]
        return np.mean(means), 1.96 * np.sqrt(np.sum(variances)) / len(by_task)
    return np.mean(means), t.ppf(0.975, len(means) - 1) * np.std(means, ddof=1) / len(means) ** 0.5


def shown(by_task):
    return "{:.2f} ± {:.2f}".format(*mean_and_half_width(by_task))


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def compute_table(results):
    rows = []
    for family in MAIN:
        for ours, theirs in ((5, 10), (6, 10), (10, 20), (12, 20)):
            regrets = (
                results.by_task("default", family, ours),
                results.by_task("tpe-asha", family, theirs),
            )
            rows.append([FAMILIES[family], ours, shown(regrets[0]), theirs, shown(regrets[1])])
        rows.append(_after_20_trials(results, family))
    return table(["family", "trainings", "default", "trainings", "TPE with ASHA"], rows)


def _after_20_trials(results, family):
    """Each search against the other policy's with the same seed, given 1.5 times its epochs."""
    ours, theirs, spent = [], [], []
    for task, rows in results.searches("default", family).items():
        rivals = {row["search"]: row for row in results.searches("tpe-asha", family)[task]}
        budgets = {row["search"]: row["trainings_in_20_trials"] for row in rows}
        ours.append([results.regret(row, budgets[row["search"]]) for row in rows])
        theirs.append([results.regret(rivals[search], 1.5 * b) for search, b in budgets.items()])
        spent += budgets.values()
    mean = np.mean(spent)
    name = f"{FAMILIES[family]}, `--trials 20`"
    return [name, f"{mean:.1f}", shown(ours), f"{1.5 * mean:.1f}", shown(theirs)]


def peers_table(results, workers):
    """A rank is that of the mean regret on a task. The two families weigh the same."""
    policies, budgets = results.policies(MAIN[0], workers), (5, 10, 20)
    cells = defaultdict(list)
    for family in MAIN:
        for policy in policies:
            means = [
                mean_and_half_width(results.by_task(policy, family, b, workers)) for b in budgets
            ]
            cells[policy].append(" / ".join(f"{mean:.2f}" for mean, _ in means))

    def ranks(family, budget):
        regrets = [results.by_task(policy, family, budget, workers) for policy in policies]
        means = [[np.mean(values) for values in by_task] for by_task in regrets]
        return rankdata(means, axis=0).mean(axis=1)

    mean_ranks = np.array([np.mean([ranks(f, b) for f in MAIN], axis=0) for b in budgets]).T
    rows = [
        [
            NAMES[policy],
            min(len(each) for f in MAIN for each in results.searches(policy, f, workers).values()),
            *cells[policy],
            " / ".join(f"{rank:.1f}" for rank in own),
        ]
        for policy, own in zip(policies, mean_ranks, strict=True)
    ]
    return table(["tuner", "searches a task", *map(FAMILIES.get, MAIN), "mean rank"], rows)


def families_table(results):
    policies, rows = ("default", "tpe-asha", "random"), []
    for family in (family for family in FAMILIES if family in ("slow", "fcnet", "hpobench")):
        for budget in (5, 10, 20, 50):
            if budget <= TRAININGS[family]:
                cells = [shown(results.by_task(policy, family, budget)) for policy in policies]
                rows.append([FAMILIES[family], budget, *cells])
    return table(["family", "trainings", "default", "TPE with ASHA", "random"], rows)


def draw(results, path):
    from matplotlib.figure import Figure

    colours = ("#000000", "#0072B2", "#999999", "#E69F00", "#009E73", "#56B4E9", "#CC79A7")
    figure = Figure(figsize=(10, 4), layout="constrained")
    budgets = np.arange(2, 20.1, 0.5)
    for panel, family in zip(figure.subplots(1, 2, sharey=True), MAIN, strict=True):
        for policy, colour in zip(NAMES, colours, strict=True):
            by_budget = [results.by_task(policy, family, budget) for budget in budgets]
            mean, half = np.array([mean_and_half_width(each) for each in by_budget]).T
            is_single = len(by_budget[0][0]) == 1
            label = NAMES[policy].replace("`", "")
            panel.plot(budgets, mean, ":" if is_single else "-", color=colour, label=label)
            if not is_single:
                panel.fill_between(
                    budgets, mean - half, mean + half, color=colour, alpha=0.15, lw=0
                )
        panel.set(title=FAMILIES[family], xlabel="epochs trained, in full trainings", ylim=(0, 1.1))
        panel.set_xticks([2, 5, 10, 15, 20])
    figure.axes[0].set_ylabel("regret (lower is better)")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, fontsize=9
    )
    figure.savefig(path, dpi=100)
