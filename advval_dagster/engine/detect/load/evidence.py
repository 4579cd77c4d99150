"""What the detectors of a load give."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.detect.evidence import Signal
from advval_dagster.result import LoadFaultKind


@dataclass(frozen=True)
class LoadEvidence:
    """One way in which test's rows, as a whole, are not a usual period's.

    Attributes:
        text: The figures, in a sentence.
        share: Of test's rows, if the fault is in some of them.
        run: A mask of the past periods that had the same fault, if that is known.
    """

    kind: LoadFaultKind
    text: str
    signal: Signal = Signal.BROKEN_LOAD
    share: float = 1.0
    run: np.ndarray | None = None
