"""Which parameters a score depends on: an analysis of variance of the scores' ranks.

A linear model is built term by term. A term is one parameter's trend or shape, or the product of
two parameters' terms, and enters only if an F-test finds more in it than chance would put there.
Ranks keep a few wild scores from deciding. Effects of three parameters at once are not sought.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HIGHEST_DEGREE = 4
_LEAST_SHARE = 0.005
_LEAST_FREEDOM = 3
_RISK_OF_SINGLES, _RISK_OF_PAIRS = 0.04, 0.01  # of any false term of one parameter, and of two
_TINY = 1e-9

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class _Term:
    """`columns` has a row for each configuration, which is zero unless the term `applies` to it."""

    names: tuple[str, ...]
    columns: Matrix
    applies: NDArray[np.bool_]


def importances(
    configurations: Sequence[Mapping[str, Any]], costs: Sequence[float], names: Sequence[str]
) -> dict[str, float | None]:
    """The share of the ranks' variance that is lost without each parameter, the greatest first.

    It is None for a parameter with no clear effect. A parameter that some configurations lack is
    judged within those that have it, so it gets no credit for what tells them from the rest.

    >>> grid = [{"x": x, "idle": idle} for x in range(4) for idle in "abc"]
    >>> importances(grid, [point["x"] for point in grid], ["idle", "x"])
    {'x': 1.0, 'idle': None}
    """
    ranks = _centred_ranks(costs)
    model = _selected([_own_terms(name, configurations) for name in names], ranks)
    explained = _explained(model, ranks)
    shares = {
        name: explained - _explained([term for term in model if name not in term.names], ranks)
        for name in names
    }
    return {
        name: round(shares[name], 4) if shares[name] >= _LEAST_SHARE else None
        for name in sorted(names, key=lambda name: -max(shares[name], _LEAST_SHARE))
    }


def _centred_ranks(values: Sequence[Any]) -> Matrix:
    """Between -1 and 1. Equal values share the mean of their ranks."""
    from scipy.stats import rankdata

    return np.asarray((2 * rankdata(values) - 1) / len(values) - 1)


def _own_terms(name: str, configurations: Sequence[Mapping[str, Any]]) -> list[_Term]:
    """A number's trend and its shape; or a choice's effect."""
    applies = np.array([name in params for params in configurations])
    values = [params[name] for params in configurations if name in params]
    kinds = list(dict.fromkeys(values))
    if len(kinds) < 2:
        return []
    if any(isinstance(kind, str) for kind in kinds):
        bases = [np.array([[value == kind for kind in kinds[1:]] for value in values], float)]
    else:
        degrees = sorted({1, min(len(kinds) - 1, _HIGHEST_DEGREE)})
        bases = [_centred_ranks(values)[:, None] ** np.arange(1, top + 1) for top in degrees]
    terms = []
    for basis in bases:
        columns = np.zeros((len(applies), basis.shape[1]))
        columns[applies] = basis - basis.mean(axis=0)
        terms.append(_Term((name,), columns, applies))
    return terms


def _product(one: _Term, other: _Term) -> _Term:
    applies = one.applies & other.applies
    if one.columns.shape[1] * other.columns.shape[1] > applies.sum() / 2:  # too many to test
        return _Term((*one.names, *other.names), np.zeros((len(applies), 0)), applies)
    products = one.columns[:, :, None] * other.columns[:, None, :]
    return _Term((*one.names, *other.names), products.reshape(len(applies), -1), applies)


def _selected(own: Sequence[Sequence[_Term]], ranks: Matrix) -> list[_Term]:
    """Single parameters go first, lest a pair take the credit for one of its two."""
    singles = [term for terms in own for term in terms]
    pairs = []
    for ones, others in combinations(filter(None, own), 2):
        pairs.append((ones[0], others[0]))
        if len(ones) > 1 or len(others) > 1:
            pairs.append((ones[-1], others[-1]))
    model: list[_Term] = []
    while True:
        basis = _basis(model, len(ranks))
        left = ranks - basis @ (basis.T @ ranks)
        term = _most_significant(singles, _RISK_OF_SINGLES, basis, left)
        term = term or _most_significant(starmap(_product, pairs), _RISK_OF_PAIRS, basis, left)
        if not term:
            return model
        model.append(term)


def _most_significant(
    terms: Iterable[_Term], risk: float, basis: Matrix, left: Matrix
) -> _Term | None:
    """If it passes with Bonferroni's correction. There may be too many terms to hold at once."""
    best, least, count = None, 1.0, 0
    for term in terms:
        count += 1
        if (p := _p_of_adding(term, basis, left)) < least:
            best, least = term, p
    return best if least * count < risk else None


def _p_of_adding(term: _Term, basis: Matrix, left: Matrix) -> float:
    """The noise is judged where the term applies, since one branch may be the noisier."""
    from scipy.special import fdtrc

    new = _orthonormal(term.columns - basis @ (basis.T @ term.columns))
    along = new.T @ left
    gain, added = float(along @ along), new.shape[1]
    freedom = term.applies.sum() - np.sum(basis[term.applies] ** 2) - added
    if gain < _TINY or freedom < _LEAST_FREEDOM - _TINY:
        return 1.0
    noise = np.sum((left - new @ along)[term.applies] ** 2) + _TINY
    return float(fdtrc(added, freedom, (gain / added) / (noise / freedom)))


def _explained(model: Sequence[_Term], ranks: Matrix) -> float:
    along = _basis(model, len(ranks)).T @ ranks
    return float(along @ along / (ranks @ ranks + _TINY))


def _basis(model: Sequence[_Term], count: int) -> Matrix:
    return _orthonormal(np.hstack([np.ones((count, 1)), *(term.columns for term in model)]))


def _orthonormal(columns: Matrix) -> Matrix:
    squares, directions = np.linalg.eigh(columns.T @ columns)
    kept = squares > _TINY
    return np.asarray(columns @ directions[:, kept] / np.sqrt(squares[kept]))
