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


@dataclass
class NormalEquations:
    """The sums XᵀCX (packed) and XᵀCȲ, which are all that the primal form needs of the data."""

    gram: Floats
    moments: Floats

    @classmethod
    def zeros(cls, features: int, outputs: int) -> "NormalEquations":
        return cls(np.zeros(features * (features + 1) // 2), np.zeros((features, outputs)))

    def add_rows(self, features: Floats, rows: Rows) -> None:
        """Add the given rows of `features` to the sums."""
        for start in range(0, len(rows.index), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            block = features[rows.index[part]]
            self.moments += (rows.target_sums[part].T @ block).T
            repeated = np.flatnonzero(rows.counts[part] != 1)
            block[repeated] *= np.sqrt(rows.counts[part][repeated, None])
            count, width = block.shape
            lapack.dsfrk(width, count, 1.0, block.T, 1.0, self.gram, overwrite_c=1, **_PACKED)

    def add(self, other: "NormalEquations") -> None:
        self.gram += other.gram
        self.moments += other.moments

    def solve(self, ridge: float, without: "NormalEquations | None" = None) -> Floats:
        """B, leaving out the rows summed in `without`."""
        width = len(self.moments)

        def system() -> Floats:
            packed = self.gram - without.gram if without else self.gram.copy()
            packed[_packed_diagonal(width)] += ridge
            return packed

        moments = self.moments - without.moments if without else self.moments
        factor, failed = lapack.dpftrf(width, system(), overwrite_a=1, **_PACKED)
        if failed:
            return _solve_singular(lapack.dtfttr(width, system(), **_PACKED)[0], moments)
        return _finite(lapack.dpftrs(width, factor, moments, **_PACKED)[0])


def solve_dual(features: Floats, kernel: Floats, rows: Rows, ridge: float) -> Floats:
    """B from the given rows alone, where `kernel` is XXᵀ for all of `features`."""

    def system() -> Floats:
        matrix: Floats = kernel[np.ix_(rows.index, rows.index)].T
        matrix[np.diag_indices_from(matrix)] += ridge / rows.counts
        return matrix

    coefficients = np.zeros((len(features), rows.target_sums.shape[1]))
    factor, failed = lapack.dpotrf(system(), lower=1, overwrite_a=1, clean=0)
    if failed:
        coefficients[rows.index] = _solve_singular(system(), rows.target_means)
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


def _solve_singular(lower: Floats, right: Floats) -> Floats:
    """The least-norm solution, without the directions that rounding has swamped."""
    values, vectors = linalg.eigh(_finite(lower), lower=True, overwrite_a=True, driver="evd")
    kept = values > values[-1] * len(values) * np.finfo(float).eps
    return _finite(vectors[:, kept] @ (vectors[:, kept].T @ right / values[kept, None]))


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
