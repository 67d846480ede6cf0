import pytest
from hypothesis import given
from hypothesis import strategies as st

from papertune import Choice, InputError, Integer, Options, Real, Space
from papertune.search.resolve import resolve
from papertune.spec.spaces.assignments import parse_assignments
from papertune.spec.spaces.params import file_name, trial_id
from papertune.spec.spaces.space import groups_of, size_of
from papertune.spec.spaces.windows import is_on_edge, window
from tests.papertune.toy import toy_job

SPACE = Space(
    {
        "model": Choice(["deep", "flat"], others=["wide"]),
        "layers": Integer([1, 2, 3], low=1, high=8, when={"model": "deep"}),
        "rate": Real([0.1, 0.5], high=1, log=True),
        "folds": Integer([10], low=2, words=["loo"]),
        "bias": Choice([True], others=[False]),
    },
    group_by=["model"],
)


def test_a_conditional_axis_multiplies_only_where_it_applies():
    grid = list(SPACE.grid())
    assert len(grid) == size_of(SPACE) == 3 * 2 + 2
    assert all(("layers" in params) == (params["model"] == "deep") for params in grid)
    assert groups_of(SPACE) == [{"model": "deep"}, {"model": "flat"}]


def test_assignments_are_typed_and_lose_repeats():
    flags = ["rate=1e-2, 0.01,1", "folds=LOO,5", "bias=False", "model=wide"]
    axes = parse_assignments(SPACE, flags)
    assert {name: list(axis.values) for name, axis in axes.items()} == {
        "rate": [0.01, 1.0],
        "folds": ["loo", 5],
        "bias": [False],
        "model": ["wide"],
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["rte=0.1"], "Did you mean 'rate'"),
        (["rate=2"], "rate=2 is out of range: it must be above 0 and at most 1"),
        (["rate=0"], "above 0"),
        (["rate=nan"], "not a number"),
        (["rate=0.1,"], "not a number"),
        (["layers=2.5"], "not a whole number"),
        (["layers=9"], "at least 1 and at most 8"),
        (["folds=all"], "whole number or 'loo'"),
        (["model=depe"], "Did you mean 'deep'"),
        (["rate"], "expected NAME=V1,V2"),
        (["rate=0.1", "rate=0.2"], "twice"),
    ],
)
def test_a_bad_assignment_names_its_cause(flags, message):
    with pytest.raises(InputError, match=message):
        parse_assignments(SPACE, flags)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"x": Real([2], high=1)}, "out of range"),
        ({"x": Real([])}, "no values"),
        ({"x": Real(0.5)}, "must be a list"),
        ({"x": Real([1, 1.0])}, "twice"),
        ({"seed": Integer([1])}, "cannot be called"),
        ({"x": Real([1], when={"y": 1}), "y": Real([1])}, "must come before"),
    ],
)
def test_a_bad_declaration_is_refused(axes, message):
    with pytest.raises(InputError, match=message):
        Space(axes)


def test_setting_an_axis_that_does_not_apply_is_refused():
    with pytest.raises(InputError, match="only with model=deep"):
        resolve(toy_job(space=SPACE), Options(set=["model=flat", "layers=4"]))


def test_a_huge_grid_is_refused_without_being_listed():
    space = Space({f"p{n}": Integer(range(100)) for n in range(8)})
    with pytest.raises(InputError, match="10,000,000,000,000,000 trials"):
        resolve(toy_job(space=space), Options())


def test_identity_ignores_order_and_spelling_but_not_the_seed():
    assert trial_id({"a": 1, "b": 2.0}, 0) == trial_id({"b": 2, "a": 1.0}, 0)
    others = [({"a": 1}, 0), ({"a": 1}, 1), ({"a": True}, 0), ({"a": "1"}, 0)]
    assert len({trial_id(*trial) for trial in others}) == 4


def test_file_names_stay_in_their_folder_and_apart():
    names = [file_name(text) for text in ("../x", "a/b", "a_b", "a b", "", "..", "<b>")]
    assert len(set(names)) == 7
    assert all(name and "/" not in name and not name.startswith(".") for name in names)
    assert file_name("scl") == "scl"


@pytest.mark.parametrize(
    ("axis", "best", "expected"),
    [
        (Real([1, 2, 4]), 2, [1.5, 2, 3]),
        (Real([0.01, 1, 100], log=True), 1, [0.1, 1, 10]),
        (Real([1, 2, 4]), 4, [3, 4, 6]),
        (Real([1, 4], log=True), 1, [0.25, 1, 2]),
        (Real([1, 2, 4], high=5), 4, [3, 4, 5]),
        (Real([0.5, 1], high=1), 1, [0.75, 1]),
        (Integer([10, 20, 40]), 20, [15, 20, 30]),
        (Integer([1, 2, 3], low=1), 1, [1, 2]),
    ],
)
def test_the_window_follows_the_scale_the_edge_and_the_range(axis, best, expected):
    assert window(axis, axis.values, best) == expected


def test_a_legal_limit_is_no_edge():
    assert is_on_edge(Real([1, 2], high=3), [1, 2], 2)
    assert not is_on_edge(Real([1, 2], high=2), [1, 2], 2)
    assert not is_on_edge(Real([1, 2, 3]), [1, 2, 3], 2)


@given(
    st.lists(st.floats(1e-9, 100), min_size=2, max_size=5, unique=True), st.booleans(), st.data()
)
def test_a_window_is_legal_and_holds_its_centre(values, log, data):
    axis = Real(values, low=1e-9, high=100, log=log)
    best = data.draw(st.sampled_from(axis.values))
    points = window(axis, axis.values, best)
    assert best in points
    assert all(axis.parse("x", repr(point)) == point for point in points)
