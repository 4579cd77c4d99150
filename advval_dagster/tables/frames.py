"""A user's table, as the engine sees it."""

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError


class Table:
    """One split. Its columns go by their names as text, and it is never changed."""

    def __init__(self, frame: object, side: str) -> None:
        if not isinstance(frame, pd.DataFrame):
            kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
            raise InputError(
                f"{side} is a {kind.removeprefix('builtins.')}. Pass a pandas DataFrame."
            )
        self.side = side
        self.names = [str(name) for name in frame.columns]
        self._frame: pd.DataFrame = frame

    def __len__(self) -> int:
        return len(self._frame)

    def sample(self, rows: int, rng: np.random.Generator) -> dict[str, pd.Series]:
        """The columns of at most `rows` rows, drawn uniformly from the whole table."""
        frame = self._frame
        if len(frame) > rows:
            frame = frame.take(np.sort(rng.choice(len(frame), rows, replace=False, shuffle=False)))
        return {str(name): series for name, series in frame.items()}
