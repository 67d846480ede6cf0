"""Tables and a figure from the searches that have run."""

from collections import defaultdict

import numpy as np
from scipy.stats import rankdata, t

from benchmarks.search_quality.peers import PEERS
from benchmarks.search_quality.searches import TRAININGS, problem_of
from benchmarks.search_quality.tables import TABLES

NAMES = {
    "default": "papertune",
    "no-stopping": "papertune, `--scheduler none`",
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
REAL = tuple(TABLES)
SURROGATES = ("lcbench", "taskset")
BUDGETS = (5, 10, 20)


class Results:
    """Regret is 0 at the best score known for a task, and 1 at its median."""

    def __init__(self, rows):
        self._rows, self._scales = defaultdict(lambda: defaultdict(list)), {}
        found = defaultdict(list)
        for row in rows:
            self._rows[row["policy"], row["family"], row["workers"]][row["task"]].append(row)
            found[_problem_key(row)] += [score for _, score in row["leaders"]]
        for key, scores in found.items():
            sample = problem_of(*key).sample_scores
            self._scales[key] = min(*sample, *scores), np.median(sample)

    def policies(self, family, workers):
        return [policy for policy in NAMES if (policy, family, workers) in self._rows]

    def searches(self, policy, family, workers=1):
        """By task."""
        return self._rows[policy, family, workers]

    def regret(self, row, trainings):
        """A search in which no trial has finished yet counts as the median."""
        best, median = self._scales[_problem_key(row)]
        scores = [score for spent, score in row["leaders"] if spent <= trainings]
        return (scores[-1] - best) / (median - best) if scores else 1

    def by_task(self, policy, family, trainings, workers=1):
        tasks = sorted(self.searches(policy, family, workers).items())
        return [[self.regret(row, trainings) for row in rows] for _, rows in tasks]

    def mean(self, policy, family, trainings, workers=1):
        return mean_and_half_width(self.by_task(policy, family, trainings, workers))[0]

    def count(self, policy, families, workers=1):
        by_task = [self.searches(policy, family, workers) for family in families]
        return sum(len(rows) for tasks in by_task for rows in tasks.values())


def _problem_key(row):
    """Each search of a table has its own half of the runs, and so its own scale."""
    return row["family"], row["task"], row["search"] if row["family"] in TABLES else 0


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


def real_table(results):
    """The four families weigh the same."""
    rows = []
    for policy in results.policies(REAL[0], 1):
        cells = [_means(results, policy, family, 1) for family in REAL]
        by_budget = [[results.by_task(policy, family, b) for family in REAL] for b in BUDGETS]
        rows.append([NAMES[policy], results.count(policy, REAL), *cells, *map(pooled, by_budget)])
    overall = [f"all, at {budget}" for budget in BUDGETS]
    return table(["tuner", "searches", *map(FAMILIES.get, REAL), *overall], rows)


def pooled(by_family):
    means, halves = np.transpose([mean_and_half_width(by_task) for by_task in by_family])
    return f"{means.mean():.2f} ± {np.linalg.norm(halves) / len(halves):.2f}"


def surrogates_table(results, workers):
    """A rank is that of the mean regret on a task. The two families weigh the same."""
    policies = results.policies(SURROGATES[0], workers)

    def ranks(family, budget):
        regrets = [results.by_task(policy, family, budget, workers) for policy in policies]
        means = [[np.mean(values) for values in by_task] for by_task in regrets]
        return rankdata(means, axis=0).mean(axis=1)

    mean_ranks = np.array([np.mean([ranks(f, b) for f in SURROGATES], axis=0) for b in BUDGETS]).T
    rows = [
        [
            NAMES[policy],
            results.count(policy, SURROGATES, workers),
            *(_means(results, policy, family, workers) for family in SURROGATES),
            pooled([results.by_task(policy, family, 20, workers) for family in SURROGATES]),
            " / ".join(f"{rank:.1f}" for rank in own),
        ]
        for policy, own in zip(policies, mean_ranks, strict=True)
    ]
    headings = ["tuner", "searches", *map(FAMILIES.get, SURROGATES), "both, at 20", "mean rank"]
    return table(headings, rows)


def compute_table(results):
    """What the default needs to match the mean regret of the best other tuner at 20 trainings."""
    rows = []
    for family in (*REAL, *SURROGATES):
        peers = [policy for policy in results.policies(family, 1) if policy in PEERS]
        best = min(peers, key=lambda policy: results.mean(policy, family, 20))
        goal = results.mean(best, family, 20)
        enough = [b for b in np.arange(1, 20.1, 0.5) if results.mean("default", family, b) <= goal]
        share = f"{enough[0] / 20:.0%}" if enough else "over 100%"
        rows.append([FAMILIES[family], NAMES[best], f"{goal:.2f}", share])
    return table(["family", "best other tuner", "its regret", "share of its epochs needed"], rows)


def _means(results, policy, family, workers):
    return " / ".join(f"{results.mean(policy, family, b, workers):.2f}" for b in BUDGETS)


def families_table(results):
    policies, rows = ("default", "tpe-asha", "random"), []
    for family in ("slow", "fcnet", "hpobench"):
        for budget in (*BUDGETS, 50):
            if budget <= TRAININGS[family]:
                cells = [shown(results.by_task(policy, family, budget)) for policy in policies]
                rows.append([FAMILIES[family], budget, *cells])
    return table(["family", "trainings", "papertune", "TPE with ASHA", "random"], rows)


def draw(results, path):
    from matplotlib.figure import Figure

    colours = [
        "#000000",
        "#D55E00",
        "#0072B2",
        "#999999",
        "#E69F00",
        "#009E73",
        "#56B4E9",
        "#CC79A7",
    ]
    figure = Figure(figsize=(11, 7), layout="constrained")
    budgets, lines = np.arange(2, 20.1, 0.5), {}
    for panel, family in zip(figure.subplots(2, 3).flat, (*REAL, *SURROGATES), strict=True):
        for policy in results.policies(family, 1):
            colour = colours[list(NAMES).index(policy)]
            by_budget = [results.by_task(policy, family, budget) for budget in budgets]
            mean, half = np.array([mean_and_half_width(each) for each in by_budget]).T
            is_single = min(map(len, by_budget[0])) == 1
            (lines[policy],) = panel.plot(budgets, mean, ":" if is_single else "-", color=colour)
            if not is_single:
                band = mean - half, mean + half
                panel.fill_between(budgets, *band, color=colour, alpha=0.12, lw=0)
        kind = "real runs" if family in REAL else "surrogate"
        panel.set(title=f"{FAMILIES[family]} ({kind})", ylim=(0, 1.1), xticks=[2, 5, 10, 15, 20])
    figure.supylabel("regret (lower is better)", fontsize=10)
    for panel in figure.axes[3:]:
        panel.set_xlabel("epochs trained, in full trainings")
    labels = [NAMES[policy].replace("`", "") for policy in lines]
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=3, fontsize=9)
    figure.savefig(path, dpi=100)
