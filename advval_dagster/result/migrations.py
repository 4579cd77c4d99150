"""Bring a stored result up to today's format."""

from collections.abc import Callable
from typing import Any

from advval_dagster.result.wording import percent, quoted

Stored = dict[str, Any]


def _with_checks(stored: Stored) -> Stored:
    """Format 1 had each check's facts, and no list of the checks."""

    def check(name: str, text: str, found: list[Stored], warns: bool = False) -> Stored:
        columns = [one["column"] for one in found]
        return {
            "name": name,
            "verdict": "warn" if warns or found else "pass",
            "description": f"{text}: {quoted(columns) or 'none'}."
            if not text.endswith(".")
            else text,
            "columns": columns,
        }

    shared = stored["shared_rows"]
    checks = [
        check("auc_below_threshold", f"The AUC is {stored['auc']:.3f}.", stored["culprits"])
        | {"verdict": stored["verdict"], "decides": True},
        check(
            "no_shared_rows",
            f"{percent(shared['share'])} of test rows also occur in train, where train's own "
            f"duplicates explain {percent(shared['expected'])}.",
            [],
            shared["excessive"],
        ),
        check("no_new_gaps", "Columns with new missing values", stored["new_gaps"]),
    ]
    if stored["settings"]["target"] is not None:
        why = stored["target_not_scanned"]
        text = f"Leaks were not sought: {why}." if why else "Columns that give the target away"
        checks.append(check("no_target_leak", text, stored["target_leaks"], bool(why)))
    return stored | {"format": 2, "checks": checks}


# From each old format to the next.
MIGRATIONS: dict[int, Callable[[Stored], Stored]] = {1: _with_checks}
