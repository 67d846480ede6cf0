import pytest

from papertune import InputError
from papertune.spec.flags.durations import seconds_in


@pytest.mark.parametrize(
    ("time", "seconds"), [("1H 30M", 5400), ("30m1h", 5400), ("1.5d", 129_600), ("0.5s", 0.5)]
)
def test_a_time_may_have_its_units_in_any_order_and_case(time, seconds):
    assert seconds_in("--time-budget", time) == seconds


@pytest.mark.parametrize("time", ["", "90", "0s", "-2h", "1:30", "1h30", "1,5h", "2h later"])
def test_anything_else_is_refused_with_the_form(time):
    with pytest.raises(InputError, match="expected a time such as 2h"):
        seconds_in("--time-budget", time)
