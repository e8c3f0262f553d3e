from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from fitgate.analysis.distributions import counts_of
from fitgate.analysis.privacy import LabelWriter, label_writer
from fitgate.analysis.propensity.classifier import MAX_ROWS, sampling_note
from fitgate.analysis.propensity.features import Feature, features_of, require_features, row_weights
from fitgate.analysis.propensity.weights import weighting
from fitgate.check import MODEL_PRESETS, Output, in_presets
from fitgate.common.kinds import NO_SEGMENT
from fitgate.common.options import Count, Number
from fitgate.errors import Unjudgeable
from fitgate.families.balance import _wording as wording
from fitgate.families.balance._differences import permutation_p_of
from fitgate.families.balance._sides import REMEDY, Weighable
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Z95, Floats, Mask
from fitgate.stats.logit import LogitFit, fit_logit, principal_components
from fitgate.verdict.measurement import Limits, Measurement, Note, Severity
from fitgate.verdict.phrasing import number
from fitgate.verdict.records import Exhibit

_NARROW = 30
_ROWS_WHEN_NARROW = 50_000
_ROWS_PER_TERM = 5
MAX_DUMMIES = 50


@dataclass(frozen=True)
class Term:
    column: str
    level: str | None
    values: Floats | Mask
    against: str | None = None
    """The level that a dummy is measured from."""


def _terms(feature: Feature, write: LabelWriter) -> Iterator[Term]:
    """A number, or dummies for levels, and a flag for nulls, so that no row is dropped."""
    name, values, null = feature.name, feature.values, np.isnan(feature.values)
    if feature.levels is None:
        # With a flag for the nulls, the value that fills them does not change the slope.
        yield Term(name, None, np.where(null, np.median(values[~null]), values))
    else:
        commonest = int(np.bincount(values[~null].astype(np.intp)).argmax())
        levels = [write(level) for level in feature.levels]
        for at, level in enumerate(levels):
            if at != commonest:
                yield Term(name, level, values == at, levels[commonest])
    if null.any():
        yield Term(name, NO_SEGMENT, null)


@dataclass(frozen=True)
class _Regression:
    terms: Sequence[Term]
    sold: Mask
    weights: Floats
    fit: LogitFit


class BalanceLogit(Weighable):
    """Shows which features go with being sold when the others are held fixed.

    For example, homes with a garage sell more often, but only because they are newer. One logistic
    regression gives each number and level a coefficient, standard error, p-value and stars (* 0.05,
    ** 0.01, *** 0.001). A term warns when one standard deviation of it moves the log odds by over
    0.1, and it is statistically significant.

    Levels are measured from the commonest, and nulls get a term of their own. A collinear term is
    skipped. One that separates sold from unsold rows has an infinite coefficient, and is tested on
    its own.

    The work grows with at least the square of the number of terms, so a regression of more than
    `most_terms` is skipped, and the result says so.
    """

    key = "balance.logit"
    cause = "The sample differs from the population in {columns}"
    remedy = REMEDY
    presets = in_presets(*MODEL_PRESETS)

    severity: Severity = "warn"
    max: Number | None = Field(default=0.1, ge=0)
    """The largest change in log odds allowed for one standard deviation of a term, either way."""
    max_pseudo_r2: Number | None = Field(default=0.5, ge=0, le=1)
    """The highest McFadden's pseudo R² allowed, judged when each side has 5 rows for each term."""
    components: Count | None = Field(default=None, ge=1)
    """Regress on this many principal components of the terms, when they are too collinear."""
    max_rows: Count | None = Field(default=None, ge=30)
    """A side with more rows is sampled. By default 50,000, or 10,000 with over 30 features."""
    most_terms: Count | None = 2000
    """The most terms to fit, counting levels and flags for nulls. Null allows any number."""

    def measure(self, inputs: Inputs) -> Iterator[Output]:
        sides = self.sides(inputs)
        columns, aside = self.features(inputs, sides)
        rows = self.max_rows or (_ROWS_WHEN_NARROW if len(columns) <= _NARROW else MAX_ROWS)
        others = sides.population if self.weights else sides.others
        ours, theirs = sides.sold.sample(rows), others.sample(rows)
        sampled = sampling_note("The regression", (sides.sold, ours), (others, theirs))
        yield from map(Note, filter(None, [sides.note, sampled]))
        features, left_out = features_of(ours, theirs, columns)
        terms: list[Term] = []
        for feature in features:
            if (levels := len(feature.levels or ())) > MAX_DUMMIES:
                reason = f"has {levels:,} levels, and the regression takes {MAX_DUMMIES}"
                left_out[feature.name] = reason
            else:
                terms += _terms(feature, label_writer(inputs, feature.name, self))
        require_features(terms, left_out)
        own = row_weights(ours)
        if self.weights:
            weighted = weighting(inputs, ours, sides.population)
            own = weighted.weights
            yield Note(weighted.note)
        if self.components:
            terms, loadings = _components(terms, self.components)
            yield loadings
        if self.most_terms is not None and len(terms) > self.most_terms:
            raise Unjudgeable(
                f"its {len(terms):,} terms are more than `most_terms`, which is "
                f"{self.most_terms:,}. Raise that, leave some columns out, or set `components`."
            )
        regression = _regress(terms, own, row_weights(theirs))
        findings = [self._term(regression, at) for at in range(len(terms))]
        if self.weights:
            findings = self._beside_unweighted(inputs, findings)
        importance = wording.importance(inputs)
        yield _whole_model(regression, Limits(max=self.max_pseudo_r2))
        yield from (wording.beside_importance(each, importance) for each in findings)
        yield from aside
        for column, reason in left_out.items():
            yield Measurement.skipped("beta", reason, column=column)
        yield _table(findings)

    def _term(self, regression: _Regression, at: int) -> Measurement:
        term, fit, sold = regression.terms[at], regression.fit, regression.sold
        if fit.aliased[at]:
            reason = "is constant, or collinear with earlier terms"
            return Measurement.skipped("beta", reason, column=term.column, level=term.level)
        beta, error, p_value = float(fit.beta[at]), float(fit.error[at]), float(fit.p_value[at])
        if fit.separating[at]:
            beta, error = float(np.copysign(np.inf, beta)), np.nan
            halves = (counts_of(term.values[s], regression.weights[s]) for s in (sold, ~sold))
            p_value = permutation_p_of(*halves)
            detail = "it separates sold from unsold rows, so it has no finite estimate"
        else:
            shown = f"{p_value:.2g}" if p_value else "under 1e-300"
            detail = f"standard error {number(error)}; p {shown}{_stars(p_value)}"
        limit = self.max and self.max / float(fit.deviation[at])
        return Measurement(
            "beta",
            beta,
            Limits(limit and -limit, limit),
            column=term.column,
            level=term.level,
            n=int(sold.sum()),
            low=beta - Z95 * error,
            high=beta + Z95 * error,
            p_value=p_value,
            rule="chance",
            label="coefficient",
            detail=detail + (f"; relative to {term.against}" if term.against else ""),
            evidence={
                "se": error,
                "stars": _stars(p_value),
                "per_sd": beta * fit.deviation[at],
                "separates": fit.separating[at],
            },
        )

    def _beside_unweighted(self, inputs: Inputs, findings: list[Measurement]) -> list[Measurement]:
        before = {
            (each.column, each.level): each.value
            for each in self.model_copy(update={"weights": None}).measure(inputs)
            if isinstance(each, Measurement)
        }
        return [
            each
            if each.status
            else wording.after_weighting(each, before.get((each.column, each.level)))
            for each in findings
        ]


def _regress(terms: Sequence[Term], ours: Floats, theirs: Floats) -> _Regression:
    weights = np.concatenate([ours, theirs])
    sold = np.arange(len(weights)) < len(ours)
    fit = fit_logit([term.values for term in terms], sold, weights if np.ptp(weights) else None)
    return _Regression(terms, sold, weights, fit)


def _whole_model(regression: _Regression, limits: Limits) -> Measurement:
    """Terms can separate the sides together though none does alone."""
    fit, rows = regression.fit, int(regression.sold.sum())
    terms, fewer = int((~fit.aliased).sum()), min(rows, len(regression.sold) - rows)
    measured = Measurement(
        "pseudo_r2",
        fit.pseudo_r2,
        n=rows,
        label="McFadden's pseudo R²",
        detail=f"{terms:,} terms; {rows:,} against {len(regression.sold) - rows:,} rows",
    )
    if fewer < _ROWS_PER_TERM * terms:
        return measured  # so few rows are often separated by chance
    return replace(measured, limits=limits, p_value=fit.model_p, rule="chance")


def _components(terms: Sequence[Term], count: int) -> tuple[list[Term], Exhibit]:
    matrix = np.array([term.values for term in terms], float).T
    scores, loadings = principal_components(matrix, count)
    components = [Term(f"PC{at + 1}", None, values) for at, values in enumerate(scores.T)]
    rows = [
        {"component": each.column, "column": terms[at].column, "level": terms[at].level}
        | {"loading": loading[at]}
        for each, loading in zip(components, loadings.T, strict=True)
        for at in np.argsort(-np.abs(loading).round(9), kind="stable")[:5]
    ]
    return components, Exhibit(kind="loadings", title="Largest loadings", rows=rows)


def _table(findings: Sequence[Measurement]) -> Exhibit:
    rows = [
        {"column": each.column, "level": each.level, "beta": each.value, "se": each.evidence["se"]}
        | {"p": each.p_value, "stars": each.evidence["stars"]}
        for each in findings
        if not each.status
    ]
    return Exhibit(kind="logit", title="Logistic regression of being sold", rows=rows)


def _stars(p_value: float) -> str:
    return "*" * sum(p_value < level for level in (0.05, 0.01, 0.001))
