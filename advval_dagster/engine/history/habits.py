"""Tell the feed's habits from its incidents, by how an event is spread over the past periods."""

import numpy as np

from advval_dagster.engine.sample.timeline import RECENT_PERIODS
from advval_dagster.engine.stats.robust import median

# An event that has come this many separate times is treated as normal; in a short history, one
# time fewer will do. One or two incidents are no habit, and one unbroken run never is.
HABIT_RUNS, SHORT_HISTORY = 4, 24
# A period shows an event if it has at least this part of the share in question.
LIKE_PART = 1 / 3
# Periods are sampled, so a few without the event end a run only if they should have held this
# many of its rows.
EXPECTED_ROWS = 6
# Where each of two stretches is foreign to the other, as dollars and cents are, the earlier one is
# the sound one, unless it is under this share of the history: then it is an old incident's end.
SHORTEST_START = 0.2
FEWEST_ROWS = 3  # of an incident's worst period


def is_habit(hits: np.ndarray, rows: np.ndarray, share: float) -> bool:
    """Whether the past periods, with `hits` among their `rows`, often show such a share."""
    return _incidents(hits, rows, share) is None


def recurs(shows: np.ndarray) -> bool:
    """Whether the periods of this mask make a habit. A run that still goes on does not count."""
    ended = np.count_nonzero(shows[:-1] & ~shows[1:])
    return bool(ended >= _runs_needed(len(shows)))


def run_up_to_test(values: np.ndarray, sound: np.ndarray, past: int) -> np.ndarray:
    """A mask of the latest periods, whose values lay nearer to test's than to the earliest
    periods'. If test has a fault, they had it too."""
    is_early = sound & (sound.cumsum() <= max(SHORTEST_START * sound.sum(), RECENT_PERIODS))
    early, now = median(values[is_early]), median(values[past:])
    is_unlike = is_early | (sound & (np.abs(values - early) <= np.abs(values - now)))
    return is_unlike[::-1].cumsum()[::-1] == 0


def incident_periods(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A mask of the periods whose share of hits is no habit, from the worst down."""
    found = np.zeros(len(hits), bool)
    shares = np.where(hits >= FEWEST_ROWS, hits / np.maximum(rows, 1), 0)
    while (share := (shares * ~found).max(initial=0)) > 0:
        if (incidents := _incidents(hits, rows, share)) is None:
            break
        found |= incidents
    return found


def _incidents(hits: np.ndarray, rows: np.ndarray, share: float) -> np.ndarray | None:
    """A mask of the runs of periods that show such a share; None if they are a habit."""
    shows = (hits > 0) & (hits >= LIKE_PART * share * rows)
    at = np.flatnonzero(shows)
    if not len(at):
        return shows
    quiet_rows = np.cumsum(rows * ~shows)
    # The quiet stretches: before the first period that shows it, between them, and after the last.
    stretches = np.diff(quiet_rows[at], prepend=0, append=quiet_rows[-1])
    is_break = stretches * share >= EXPECTED_ROWS
    was_always_so = not is_break.any() or (at[0] <= 1 and 2 * len(at) > len(hits))
    if was_always_so or is_break[1:].sum() >= _runs_needed(len(hits)):
        return None
    stretch_of = np.searchsorted(at, np.arange(len(hits)))
    return shows | ~is_break[stretch_of]


def _runs_needed(periods: int) -> int:
    return HABIT_RUNS - (periods <= SHORT_HISTORY)
