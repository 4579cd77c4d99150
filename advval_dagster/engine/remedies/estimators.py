"""What a user's estimator is, how to copy it, and how to hand it weights."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from advval_dagster.engine.model.estimators import seeded_clone
from advval_dagster.errors import InputError

WEIGHTS = "sample_weight"
TO_LOG = (
    "log its output on labelled rows that it was not trained on and on test, and name that column "
    "with prediction=."
)


def refuse_bad_model(model: Any) -> None:
    """Called before any table is read."""
    is_estimator = all(hasattr(model, method) for method in ("get_params", "fit", "predict"))
    if isinstance(model, type) or not is_estimator:
        raise InputError(
            "The model is not a scikit-learn estimator. Pass an instance that has fit, predict "
            f"and get_params, such as LogisticRegression(). To assess any other model, {TO_LOG}"
        )
    frozen = (one for one in (model, *model.get_params().values()) if type(one) is FrozenEstimator)
    if any(is_classifier(one) or is_regressor(one) for one in frozen):
        raise InputError(
            "A FrozenEstimator cannot be refitted, so it would be scored on rows that it may have "
            f"been trained on. To assess it as it is, {TO_LOG}"
        )


def final_step(model: Any) -> Any:
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def is_fitted(model: Any) -> bool:
    last = final_step(model)
    if hasattr(last, "is_fitted"):  # CatBoost's
        return last.is_fitted()
    with suppress(NotFittedError, AttributeError, TypeError):
        check_is_fitted(last)
        return True
    return False


def fitted_copy(
    template: Any, features: Any, labels: np.ndarray, weights: np.ndarray | None, seed: int
) -> Any:
    try:
        model = seeded_clone(template, seed)
    except RuntimeError:  # CatBoost copies a list such as `cat_features`, which `clone` forbids
        model = deepcopy(template)
    if weights is None:
        model.fit(features, labels)
    elif (name := _weights_name(model)) and not get_config()["enable_metadata_routing"]:
        model.fit(features, labels, **{name: weights})
    else:
        with config_context(enable_metadata_routing=True):
            _request_weights(model)
            model.fit(features, labels, sample_weight=weights)
    return model


def takes_weights(model: Any) -> bool:
    """Whether every model that learns the target within it does."""
    inner = list(_inner(model))
    return all(map(takes_weights, inner)) if inner else has_fit_parameter(model, WEIGHTS)


def _inner(model: Any) -> Iterator[Any]:
    """The models to which it passes weights on. One that names them in `fit` uses them itself."""
    if isinstance(model, Pipeline):
        yield model[-1]
    elif isinstance(members := getattr(model, "estimators", None), list):  # they vote, or stack
        yield from (member for _, member in members if member != "drop")
    elif not has_fit_parameter(model, WEIGHTS):
        wrapped = (getattr(model, name, None) for name in ("estimator", "regressor"))
        yield from (one for one in wrapped if one is not None)


def _weights_name(model: Any) -> str | None:
    """The keyword of `fit` that reaches them all, without metadata routing; or None."""
    names = set(map(_weights_name, _inner(model))) or {WEIGHTS}
    name = names.pop() if len(names) == 1 else None
    if name and isinstance(model, Pipeline):
        return f"{model.steps[-1][0]}__{name}"
    return name if name == WEIGHTS or not hasattr(model, "estimators") else None


def _request_weights(model: Any) -> None:
    """Routing wants an answer from every part that could take them. Transformers decline."""
    for part in (model, *model.get_params().values()):
        wanted = hasattr(part, "predict")
        for request in ("set_fit_request", "set_score_request"):
            with suppress(AttributeError, TypeError):  # it has no such method, or takes no weights
                getattr(part, request)(sample_weight=wanted)
        if scoring := getattr(part, "scoring", None):  # a search scores its candidates with them
            part.scoring = get_scorer(scoring).set_score_request(sample_weight=True)
