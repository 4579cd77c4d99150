"""Walk a column's past in order, to find the periods that hold values which those before did not.

The baseline starts with the first periods, and grows by each one that holds nothing foreign to it.
So a fault stays outside however long it lasts, while a column that moves step by step is taken in.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.history.habits import FEWEST_ROWS, SHORTEST_START, incident_periods
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import Rule

FIRST_PERIODS = 2  # each is set beside the other, which shows what is new in every period


def past_incidents(
    counts: LevelCounts, rules: Sequence[Rule], periods: np.ndarray
) -> Iterator[tuple[Rule, np.ndarray]]:
    """Each rule that finds incidents among these `periods`, with a mask of them."""
    if np.count_nonzero(periods) > FIRST_PERIODS:
        walk = _Walk(counts, periods)
        yield from ((rule, found) for rule in rules if (found := walk.by(rule)).any())


class _Walk:
    def __init__(self, counts: LevelCounts, periods: np.ndarray) -> None:
        self._counts, self._periods, self._rows = counts, periods, counts.timeline.sizes
        self._tally = lru_cache(self._tally_of)  # most rules ask for the same two

    def by(self, rule: Rule) -> np.ndarray:
        periods = self._periods
        first = periods & (periods.cumsum() <= FIRST_PERIODS)
        incidents, hits = self._from(rule, first)
        sound = periods & ~incidents
        if sound.sum() < SHORTEST_START * periods.sum():
            is_whole = 2 * hits[incidents].sum() > self._rows[incidents].sum()
            if rule.is_mutual and is_whole:
                return self._from(rule, incidents & (incidents.cumsum() <= FIRST_PERIODS))[0]
            return incidents
        # The first periods may hold an incident themselves, which the latest do not.
        latest = sound & (sound.cumsum() > sound.sum() / 2)
        if self._hits(rule, latest, first).max() >= FEWEST_ROWS:
            incidents = incidents | self._from(rule, latest)[0]
        return incidents

    def _from(self, rule: Rule, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The incidents' periods, and each period's rows that the rule picks."""
        own, incidents = self._periods, np.zeros(len(baseline), bool)
        while (hits := self._hits(rule, baseline, own)).max() >= FEWEST_ROWS:
            grown = baseline | (own & (hits == 0))
            if (grown == baseline).all():
                incidents[own] = incident_periods(hits[own], self._rows[own])
                break
            baseline = grown
        return incidents, hits

    def _hits(self, rule: Rule, baseline: np.ndarray, judged: np.ndarray) -> np.ndarray:
        tally = self._tally(baseline.tobytes(), judged.tobytes())
        return self._counts.hits(rule.picks(tally)) * judged

    def _tally_of(self, baseline: bytes, judged: bytes) -> Tally:
        return self._counts.tally(np.frombuffer(baseline, bool), np.frombuffer(judged, bool))
