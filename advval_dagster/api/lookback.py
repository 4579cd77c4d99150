"""Whether a period that was stopped for a defect may serve as a later period's history."""

from collections.abc import Mapping
from datetime import date

from advval_dagster.settings import WHOLE_TABLE, Settings


def is_covered(
    defects: Mapping[str, str | None], broken_load: bool, day: date, today: date, settings: Settings
) -> bool:
    """Whether `settings` allow, as of `today`, every defect for which `day` was stopped.

    `defects` has the kind of each column's defect, where that is known.
    """
    anew = [column for column, start in settings.new_normal.items() if start <= day]
    if WHOLE_TABLE in anew:
        return True
    if broken_load:  # even one that is waived is no baseline
        return False
    waivers = {name: one for name, one in settings.acceptances.items() if one.until >= today}

    def is_allowed(column: str, kind: str | None) -> bool:
        waived = [name for name, waiver in waivers.items() if kind and waiver.kind == kind]
        return any(is_within(column, name) for name in (*anew, *waived, *settings.ignore))

    return bool(defects) and all(is_allowed(*defect) for defect in defects.items())


def is_within(column: str, named: str) -> bool:
    """A setting that names a nested column holds for each of its fields."""
    return column == named or column.startswith(f"{named}.")
