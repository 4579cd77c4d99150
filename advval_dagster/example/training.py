"""The model that the gate protects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MAX_CLASSES = 20


def train_and_score(
    train: pd.DataFrame,
    test: pd.DataFrame,
    target: str,
    features: Sequence[str],
    weights: np.ndarray | None = None,
) -> tuple[object, str, float]:
    """The fitted model, the name of its score on `test`, and that score."""
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.metrics import get_scorer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OrdinalEncoder

    labelled = train[target].notna().to_numpy()
    train, test = train[labelled], test.dropna(subset=target)
    numbers = [name for name in features if train[name].dtype.kind in "biuf"]
    labels = [name for name in features if train[name].dtype.kind not in "biufMm"]
    classes = train[target].nunique()
    is_amount = train[target].dtype.kind in "iuf" and classes > MAX_CLASSES
    learner = HistGradientBoostingRegressor if is_amount else HistGradientBoostingClassifier
    metric = "r2" if is_amount else "roc_auc" if classes == 2 else "accuracy"

    def inputs(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        plain = (
            rows[numbers]
            .astype(float)
            .join(rows[labels].astype("string").fillna("").astype(object))
        )
        return plain, rows[target].to_numpy(float if is_amount else str)

    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    model = Pipeline(
        [
            ("encode", make_column_transformer((encoder, labels), remainder="passthrough")),
            ("learn", learner(max_iter=60, early_stopping=False, random_state=0)),
        ]
    )
    model.fit(*inputs(train), learn__sample_weight=None if weights is None else weights[labelled])
    return model, metric, float(get_scorer(metric)(model, *inputs(test)))
