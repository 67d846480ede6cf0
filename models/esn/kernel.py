"""Ridge regression with a Gaussian kernel.

    f(x) = Σᵢ k(x, xᵢ) aᵢ,    k(x, x′) = exp(−γ ‖x − x′‖²),    (K + βI) A = Y

X (rows, features) holds the training rows xᵢ, each of length 1, and K is k between all of them. Y
and A are (rows, outputs), γ is `gamma` and β the ridge. Time grows with the cube of the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from models.arrays import Floats, Ints
from models.esn.ridge import IllConditionedError

_RAISE_THE_RIDGE = "the kernel is too ill-conditioned; raise the ridge"


@dataclass(frozen=True)
class KernelReadout:
    """X, A and γ."""

    rows: Floats
    coefficients: Floats
    gamma: float

    @classmethod
    def fit(cls, rows: Floats, targets: Floats, *, gamma: float, ridge: float) -> "KernelReadout":
        return cls(rows, lapack.dpotrs(_factor(rows, gamma, ridge), targets, lower=1)[0], gamma)

    def outputs(self, rows: Floats) -> Floats:
        return _kernel(rows, self.rows, self.gamma) @ self.coefficients


def held_out_outputs(
    rows: Floats, targets: Floats, fold_of: Ints, *, gamma: float, ridge: float
) -> Floats:
    """Each row's outputs from a readout fitted without its fold, all from one factorisation.

    With P = (K + βI)⁻¹, the rows S of a fold get Y_S − (P_SS)⁻¹ A_S.
    """
    root = lapack.dtrtri(_factor(rows, gamma, ridge), lower=1, overwrite_c=1)[0]  # P = rootᵀ root
    coefficients = root.T @ (root @ targets)
    outputs = targets.copy()
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        part = root[:, held_out]
        _, residuals, failed = lapack.dposv(part.T @ part, coefficients[held_out])
        if failed:
            raise IllConditionedError(_RAISE_THE_RIDGE)
        outputs[held_out] -= residuals
    return outputs


def _kernel(rows: Floats, others: Floats, gamma: float) -> Floats:
    """Between rows of length 1, the squared distance is 2 less twice their product."""
    kernel = rows @ others.T
    kernel -= 1
    kernel *= 2 * gamma
    return np.exp(kernel, out=kernel)


def _factor(rows: Floats, gamma: float, ridge: float) -> Floats:
    """The lower Cholesky factor of K + βI."""
    system = _kernel(rows, rows, gamma)
    system[np.diag_indices_from(system)] += ridge
    factor: Floats
    factor, failed = lapack.dpotrf(system.T, lower=1, overwrite_a=1)
    if failed:
        raise IllConditionedError(_RAISE_THE_RIDGE)
    return factor
