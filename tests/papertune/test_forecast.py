"""A halted trial's chance of winning."""

import math

import numpy as np
import pytest
from scipy import stats

from papertune.search.schedulers.forecast import Forecast, likely_winners, rungs_of, student_4
from papertune.spec.scheduler import SearchView, TrialView
from papertune.spec.spaces.space import Space

RUNGS = rungs_of(50, 13)


def trial(costs, state="completed"):
    return TrialView(trial_id="0", params={}, costs=dict(enumerate(costs, 1)), state=state)


def search_of(*trials, epochs=50):
    return SearchView(trials=trials, space=Space({"x": [0]}), epochs=epochs)


def steady(final, until=50):
    return trial(final + 1 / np.arange(1, until + 1), "completed" if until == 50 else "stopped")


def chance(of, *others):
    return Forecast(search_of(of, *others), RUNGS).chance(of)


@pytest.mark.parametrize("value", [-30, -2.5, 0, 0.3, 4])
def test_the_closed_form_is_students_t(value):
    assert student_4(value) == pytest.approx(stats.t.cdf(value, 4), rel=1e-6)


def test_the_chance_is_that_of_the_documented_formula():
    done, halted = [trial([5, 4, 3, 1]), trial([7, 6, 2.5, 2])], trial([8, 4.5], "stopped")
    pool = [4, 1, 6, 2, 4.5]
    z = dict(zip(pool, stats.norm.ppf(stats.rankdata(pool) / 6), strict=True))
    gains = np.array([z[4] - z[1], z[6] - z[2]])
    spread = math.sqrt((4 * (0.45 * 0.5**0.5) ** 2 + 2 * gains.var()) / 5 * 1.5)
    expected = stats.t.cdf(z[1], 4, loc=z[4.5] - gains.mean(), scale=spread)
    forecast = Forecast(search_of(*done, halted, epochs=4), [2])
    assert forecast.chance(halted) == pytest.approx(expected)


def test_only_the_order_of_the_costs_matters():
    trials = [steady(1.1, 7), steady(1), steady(1.2), steady(3, 4)]
    warped = [trial(-np.exp(-9 * np.array([*each.costs.values()])), each.state) for each in trials]
    assert 0 < chance(*trials) == chance(*warped) < 0.5


def test_a_bad_start_counts_for_less_once_trials_have_changed_places():
    starts, ends = [3, 4, 5, 6], [1, 1.2, 1.4, 1.6]

    def after(finals):
        done = [trial([a] * 10 + [b] * 40) for a, b in zip(starts, finals, strict=True)]
        return chance(trial([6.5] * 4, "stopped"), *done)

    assert after(ends[::-1]) > 3 * after(ends)


def test_trials_that_went_wrong_or_gave_no_curve_change_nothing():
    trials = [steady(1.1, 7), steady(1)]
    assert chance(*trials, trial([0] * 20, "diverged"), trial([])) == chance(*trials)


def test_a_trial_that_ended_by_itself_before_the_rung_can_lead():
    short = trial([3, 2, 1])
    assert chance(trial([2] * 13, "stopped"), short) < 0.5
    assert chance(trial([0.9] * 13, "stopped"), short) == 1


def test_the_likely_winners_are_the_closest_of_the_halted():
    close, far, hopeless = steady(1.02, 13), steady(1.2, 13), steady(9, 13)
    search = search_of(hopeless, steady(1), far, steady(1.1), close, steady(5, 1))
    (first, high), (second, low) = likely_winners(search, count=2)
    assert (first, second) == (close, far)
    assert 0.5 > high > low > 0
    assert likely_winners(search_of(trial([1]), epochs=1)) == []
