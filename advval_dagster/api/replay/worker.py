"""What runs in a worker process.

It imports nothing heavy at first. The next worker is started only once this one has taken its
rows, and it would otherwise take them after its imports.
"""

import pickle
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from advval_dagster.api.replay.held import HeldPeriods
    from advval_dagster.api.replay.verdict import Judged, Question

_held: "HeldPeriods"


def hold(pickled: bytes) -> None:
    global _held
    _held = pickle.loads(pickled)


def answer(question: "Question") -> "Judged":
    from advval_dagster.api.replay.verdict import judge

    alone = question.settings.model_copy(update={"threads": 1})
    return judge(_held, replace(question, settings=alone))
