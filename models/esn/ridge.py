"""Ridge regression on rows that repeat.

    minimise  Σᵢ cᵢ ‖ȳᵢ − xᵢ B‖² + β ‖B‖²

X (rows, features) holds the distinct rows xᵢ, each seen cᵢ times with mean target ȳᵢ; B is
(features, outputs) and β is the ridge, which is not scaled by the number of rows. With
C = diag(c), the primal form solves (XᵀCX + βI) B = XᵀCȲ, and the dual form solves
(XXᵀ + βC⁻¹) A = Ȳ for B = XᵀA.

Everything is float64: at the usual β = 1e-6 the condition number is near 1e12.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from models.arrays import Floats, Ints
from models.esn.memory import recycled

_PACKED = {"transr": "N", "uplo": "L"}  # LAPACK's rectangular full packed form: half the memory
_ROWS_AT_ONCE = 2048


class IllConditionedError(ArithmeticError):
    """The regression has no solution that float64 can be trusted with."""


@dataclass(frozen=True)
class Rows:
    """Some rows of X: their numbers (rows,), counts c (rows,) and summed targets CȲ."""

    index: Ints
    counts: Floats
    target_sums: Floats

    @property
    def target_means(self) -> Floats:
        return self.target_sums / self.counts[:, None]


@dataclass(frozen=True)
class NormalEquations:
    """The sums XᵀCX and XᵀCȲ of several sets of rows: all that the primal form needs of them.

    Attributes:
        grams: (sets, features (features + 1) / 2) packed; (sets, 0) if only moments are summed.
        moments: (sets, features, outputs).
    """

    grams: Floats
    moments: Floats

    @classmethod
    def zeros(
        cls, sets: int, features: int, outputs: int, *, with_grams: bool = True
    ) -> "NormalEquations":
        packed_size = features * (features + 1) // 2 if with_grams else 0
        grams = recycled(sets, packed_size)
        grams.fill(0)
        return cls(grams, np.zeros((sets, features, outputs)))

    def add_rows(self, which: int, features: Floats, rows: Rows) -> None:
        """Add the given rows of `features` to the sums of one set."""
        gram, room = self.grams[which], recycled(_ROWS_AT_ONCE, features.shape[1])
        for start in range(0, len(rows.index), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            index = rows.index[part]  # in its default mode, `take` would fill a buffer first
            block = features.take(index, axis=0, out=room[: len(index)], mode="clip")
            self.moments[which] += (rows.target_sums[part].T @ block).T
            if gram.size:
                block *= np.sqrt(rows.counts[part, None])
                count, width = block.shape
                lapack.dsfrk(width, count, 1.0, block.T, 1.0, gram, overwrite_c=1, **_PACKED)

    def total(self) -> "NormalEquations":
        """One set that has the rows of all."""
        return NormalEquations(self.grams.sum(axis=0)[None], self.moments.sum(axis=0)[None])

    def complement(self, total: "NormalEquations") -> None:
        """Make each set that of the rows of `total` which it does not have."""
        np.subtract(total.grams, self.grams, out=self.grams)
        np.subtract(total.moments, self.moments, out=self.moments)

    def factorise(self, ridge: float, sets: slice = slice(None)) -> list["Factor"]:
        """XᵀCX + βI of each set, ready to be solved for the moments of any targets."""
        width, grams = self.moments.shape[1], self.grams[sets]
        diagonal = _packed_diagonal(width)
        factors: list[Factor] = []
        for gram, system in zip(grams, recycled(*grams.shape), strict=True):
            system[:] = gram
            system[diagonal] += ridge
            packed, failed = lapack.dpftrf(width, system, overwrite_a=1, **_PACKED)
            if failed:
                system[:] = gram
                system[diagonal] += ridge
                factors.append(_LeastNorm.of(lapack.dtfttr(width, system, **_PACKED)[0]))
            else:
                factors.append(_Cholesky(packed))
        return factors

    def solve(self, ridge: float) -> Iterator[Floats]:
        """B of each set, with one factor in memory at a time."""
        for which, moments in enumerate(self.moments):
            yield self.factorise(ridge, slice(which, which + 1))[0].solve(moments)


@dataclass(frozen=True)
class _Cholesky:
    packed: Floats

    def solve(self, right: Floats) -> Floats:
        return _finite(lapack.dpftrs(len(right), self.packed, right, **_PACKED)[0])


@dataclass(frozen=True)
class _LeastNorm:
    """For a singular matrix: its eigenpairs, without the directions that rounding has swamped."""

    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, lower: Floats) -> "_LeastNorm":
        values, vectors = linalg.eigh(_finite(lower), lower=True, overwrite_a=True, driver="evd")
        kept = values > values[-1] * len(values) * np.finfo(float).eps
        return cls(values[kept], vectors[:, kept])

    def solve(self, right: Floats) -> Floats:
        return _finite(self.vectors @ (self.vectors.T @ right / self.values[:, None]))


Factor = _Cholesky | _LeastNorm
"""A symmetric matrix M, factorised. `solve(right)` gives M⁻¹ times `right`."""


def solve_dual(features: Floats, kernel: Floats, rows: Rows, ridge: float) -> Floats:
    """B from the given rows alone, where `kernel` is XXᵀ for all of `features`."""

    def system() -> Floats:
        matrix: Floats = kernel[np.ix_(rows.index, rows.index)].T
        matrix[np.diag_indices_from(matrix)] += ridge / rows.counts
        return matrix

    coefficients = np.zeros((len(features), rows.target_sums.shape[1]))
    factor, failed = lapack.dpotrf(system(), lower=1, overwrite_a=1, clean=0)
    if failed:
        coefficients[rows.index] = _LeastNorm.of(system()).solve(rows.target_means)
    else:
        coefficients[rows.index] = lapack.dpotrs(factor, rows.target_means, lower=1)[0]
    return _finite((coefficients.T @ features).T)


def delete_blocks(
    features: Floats, rows: Rows, blocks: Sequence[Rows], ridge: float
) -> tuple[Floats, Iterator[Floats]]:
    """Fitted values of all rows, and of each block had it been left out, from one factorisation.

    `rows` must cover every row of `features`, in order. With H = X (XᵀCX + βI)⁻¹ Xᵀ, a block
    that takes counts V and mean targets T out of rows S is predicted as

        T − V⁻¹ (V⁻¹ − H_SS)⁻¹ (T − Ŷ_S).

    Both forms write V⁻¹ − H_SS as a diagonal plus or minus Z_S Z_Sᵀ. The dual form, used when
    there are fewer rows than features, has no cancellation where the fit interpolates.

    Raises:
        IllConditionedError: the factorisation is too inexact for the formula.
    """
    scaled = features * np.sqrt(rows.counts)[:, None]
    if len(features) < features.shape[1]:
        factor = _trusted_cholesky(scaled @ scaled.T, ridge)
        root = lapack.dtrtri(factor, lower=1)[0].T * np.sqrt(ridge / rows.counts)[:, None]
        fitted = rows.target_means - root @ (root.T @ rows.target_sums)
        diagonal, sign = -1 / rows.counts, 1
    else:
        factor = _trusted_cholesky(scaled.T @ scaled, ridge)
        root = linalg.solve_triangular(factor, features.T, lower=True, check_finite=False).T
        fitted = root @ (root.T @ rows.target_sums)
        diagonal, sign = np.zeros(len(features)), -1

    def left_out(block: Rows) -> Floats:
        part = root[block.index]
        system = sign * (part @ part.T) + np.diag(1 / block.counts + diagonal[block.index])
        _, solved, failed = lapack.dposv(system, block.target_means - fitted[block.index])
        if failed:
            raise IllConditionedError(_RAISE_THE_RIDGE)
        return _finite(block.target_means - solved / block.counts[:, None])

    return fitted, map(left_out, blocks)


_RAISE_THE_RIDGE = "the readout is too ill-conditioned for leave-one-out; raise the ridge"


def _trusted_cholesky(gram: Floats, ridge: float) -> Floats:
    gram[np.diag_indices_from(gram)] += ridge
    factor, failed = lapack.dpotrf(gram, lower=1)
    if failed or not lapack.dpocon(factor, linalg.norm(gram, 1), uplo="L")[0] > 2.0**-53:
        raise IllConditionedError(_RAISE_THE_RIDGE)
    return _finite(factor)


def _finite(array: Floats) -> Floats:
    if not np.isfinite(array).all():
        raise IllConditionedError("the readout's equations are not finite")
    return array


def _packed_diagonal(size: int) -> Ints:
    """Where the packed form keeps the diagonal: along two triangles that share a rectangle."""
    first, second = np.arange(size - size // 2), np.arange(size // 2)
    if size % 2:
        return np.concatenate([first * (size + 1), second * (size + 1) + size])
    return np.concatenate([first * (size + 2) + 1, second * (size + 2)])
