"""Logistic regression that survives collinear terms and separation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, logit, ndtr

from fitgate.stats.confidence import Floats, Mask

_MOST_STEPS = 50
_ALIASED = 1e-9
_BLOCK_ROWS = 2048
# At a finite optimum Newton's steps vanish. Along a separating direction they keep their length.
_STILL_MOVING = 0.01


@dataclass(frozen=True)
class LogitFit:
    """One entry per term, in the terms' own units. Aliased terms have NaN."""

    beta: Floats
    error: Floats
    deviation: Floats
    """Each term's standard deviation."""
    aliased: Mask
    """Constant, or a combination of earlier terms."""
    separating: Mask
    """The likelihood keeps rising as the coefficient grows, so it has no finite estimate."""
    pseudo_r2: float
    """McFadden's."""
    model_p: float
    """The likelihood ratio test against the intercept alone."""

    @property
    def p_value(self) -> Floats:
        return 2 * ndtr(-np.abs(self.beta / self.error))


def fit_logit(
    terms: Sequence[Floats | Mask], outcome: Mask, weights: Floats | None = None
) -> LogitFit:
    """Maximum likelihood by Newton's method. Weights give sandwich standard errors."""
    design, deviation, width = _design(terms)
    kept = skipping_cholesky(design[:, 1:].T @ design[:, 1:] / len(design)).diagonal() > 0
    if not kept.all():
        design = design[:, np.append(True, kept)]
    mass = np.ones(len(design)) if weights is None else weights
    solution, step, covariance, losses = maximise(design, outcome, mass)
    if weights is not None:
        scores = design * (mass * (outcome - expit(design @ solution)))[:, None]
        covariance = covariance @ (scores.T @ scores) @ covariance
    beta, error = np.full((2, len(kept)), np.nan)
    beta[kept] = solution[1:] / deviation[kept]
    error[kept] = np.sqrt(np.abs(np.diag(covariance)[1:])) / deviation[kept]
    separating = np.zeros(len(kept), bool)
    separating[kept] = np.abs(step[1:]) * (width[kept] / deviation[kept]) > _STILL_MOVING
    deviance = 2 * (losses[0] - losses[1]) * mass.sum() / (mass @ mass)
    return LogitFit(
        beta,
        error,
        deviation,
        ~kept,
        separating,
        1 - losses[1] / losses[0],
        float(chdtrc(max(1, kept.sum()), max(0.0, deviance))),
    )


def _design(terms: Sequence[Floats | Mask]) -> tuple[Floats, Floats, Floats]:
    """An intercept and the standardised terms, with each term's deviation and range."""
    design = np.zeros((len(terms[0]), 1 + len(terms)), order="F")
    design[:, 0] = 1
    deviation, width = np.zeros((2, len(terms)))
    for at, term in enumerate(terms):  # one at a time, which stays in the processor's cache
        values = np.asarray(term, float)
        width[at] = np.ptp(values)
        if width[at] > 0:
            centred = values - values.mean()
            deviation[at] = np.sqrt(np.einsum("i,i", centred, centred) / len(values))
            np.divide(centred, deviation[at] or np.inf, out=design[:, 1 + at])
    return design, deviation, width


def skipping_cholesky(correlation: Floats) -> Floats:
    """A Cholesky factor, with a column of zeros for each term that earlier ones explain."""
    factor = np.zeros_like(correlation)
    for at in range(len(correlation)):
        rest = correlation[at:, at] - factor[at:, :at] @ factor[at, :at]
        if rest[0] > _ALIASED:
            factor[at:, at] = rest / np.sqrt(rest[0])
    return factor


def maximise(
    design: Floats, outcome: Mask, mass: Floats
) -> tuple[Floats, Floats, Floats, tuple[float, float]]:
    """The estimate, the last Newton step, the covariance, and the loss at the start and end."""
    sign = np.where(outcome, -1.0, 1.0)

    def loss(beta: Floats) -> float:
        return float(mass @ np.logaddexp(0, sign * (design @ beta)))

    beta = np.zeros(design.shape[1])
    beta[0] = logit(np.average(outcome, weights=mass))
    start = current = loss(beta)
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ beta)
        information = _weighted_products(design, mass * fitted * (1 - fitted))
        covariance = np.linalg.inv(information + 1e-10 * np.eye(len(beta)))
        step = covariance @ (design.T @ (mass * (outcome - fitted)))
        length = 1.0
        while (after := loss(beta + length * step)) > current and length > 1e-9:
            length /= 2
        beta, gain, current = beta + length * step, current - after, after
        if gain < 1e-10 or (gain < 1e-6 and np.abs(design @ step).max() > 0.5):
            break
    return beta, step, np.asarray(covariance, float), (start, current)


def _weighted_products(design: Floats, weights: Floats) -> Floats:
    """Of each column with each, in blocks of rows, which spares a copy of the design."""
    total = np.zeros((design.shape[1], design.shape[1]))
    for start in range(0, len(design), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        rooted = design[rows] * np.sqrt(weights[rows, None])
        total += rooted.T @ rooted
    return total


def principal_components(terms: Floats, count: int) -> tuple[Floats, Floats]:
    """Scores and loadings of the first components of the standardised terms.

    Terms of 0 and 1 are only centred, or the rarest levels would lead.
    """
    deviation = np.where(np.isin(terms, (0, 1)).all(axis=0), 1.0, terms.std(axis=0))
    scaled = (terms - terms.mean(axis=0)) / np.where(deviation > 0, deviation, np.inf)
    variances, vectors = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    loadings = vectors[:, variances > _ALIASED][:, ::-1][:, :count]
    # An eigenvector's sign is arbitrary: point each along its largest loading.
    largest = np.abs(loadings).round(9).argmax(axis=0)
    loadings = loadings * np.sign(loadings[largest, np.arange(len(largest))])
    return scaled @ loadings, loadings
