"""NannyML's estimate of each case in a folder, and its CPU time. It runs in its own Python."""

import json
import sys
import time
import warnings
from pathlib import Path

import nannyml
import pandas as pd


def estimate(reference, analysis):
    start = time.process_time()
    chances = [name for name in analysis if name.startswith("p")]
    common = {"y_pred": "y_pred", "y_true": "y", "chunk_size": len(analysis)}
    if not chances:
        metric, features = "mae", [name for name in analysis if name.startswith("x")]
        # DLE takes whole numbers with few values for categories unless they are floats.
        reference, analysis = reference.astype(float), analysis.astype(float)
        estimator = nannyml.DLE(
            feature_column_names=features, metrics=[metric], tune_hyperparameters=False, **common
        )
    else:
        is_binary = len(chances) == 2
        metric = "roc_auc" if is_binary else "accuracy"
        estimator = nannyml.CBPE(
            y_pred_proba="p1" if is_binary else dict(enumerate(chances)),
            problem_type=f"classification_{'binary' if is_binary else 'multiclass'}",
            metrics=[metric],
            **common,
        )
    found = estimator.fit(reference).estimate(analysis).filter(period="analysis").to_df()
    value = float(found[metric, "value"].iloc[0])
    return value if chances else -value, time.process_time() - start


warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
estimates = {
    path.stem: estimate(pd.read_parquet(path), pd.read_parquet(path.with_suffix(".analysis")))
    for path in folder.glob("*.reference")
}
(folder / "estimates.json").write_text(json.dumps(estimates))
