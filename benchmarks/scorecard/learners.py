"""The models, at their libraries' usual settings."""

from typing import Any

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

LEARNERS = ("boosted", "forest", "linear")


def labels_in(features: pd.DataFrame) -> list[str]:
    return list(features.select_dtypes(exclude="number"))


def as_inputs(features: pd.DataFrame) -> pd.DataFrame:
    return features.astype(dict.fromkeys(labels_in(features), "category"))


def estimator(learner: str, regression: bool, seed: int) -> Any:
    if learner == "boosted":
        booster = LGBMRegressor if regression else LGBMClassifier
        return booster(random_state=seed, n_jobs=1, verbose=-1)
    if learner == "forest":
        return (RandomForestRegressor if regression else RandomForestClassifier)(random_state=seed)
    return Ridge() if regression else LogisticRegression(max_iter=1000)


def preparation(features: pd.DataFrame) -> ColumnTransformer:
    """Fills the gaps in numbers, and turns labels into dummy columns."""
    labels = labels_in(features)
    numbers = [column for column in features if column not in labels]
    return ColumnTransformer(
        [
            ("numbers", SimpleImputer(strategy="median"), numbers),
            ("labels", OneHotEncoder(handle_unknown="ignore", sparse_output=False), labels),
        ]
    )


def unfitted(learner: str, features: pd.DataFrame, regression: bool, seed: int) -> Any:
    """LightGBM reads labels and gaps itself; the others sit in a pipeline."""
    final = estimator(learner, regression, seed)
    if learner == "boosted":
        return final
    scaling = [("scale", StandardScaler())] if learner == "linear" else []
    return Pipeline([("prepare", preparation(features)), *scaling, ("model", final)])
