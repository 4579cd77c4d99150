"""Open a cursor that an earlier release stored."""

import re
from typing import Any

from advval_dagster.pipeline.alerts.incidents import ENDED_BY


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a problem for each partition, and messages as finished text."""
    gates: dict[str, Any] = {}

    def incident(gate: str, level: str, signature: str) -> dict[str, Any]:
        state = gates.setdefault(gate, {"incidents": {}, "to_backfill": []})
        found = state["incidents"].setdefault(level, {"causes": [], "told": 0, "broken": {}})
        found["causes"] = list(dict.fromkeys([*found["causes"], signature]))
        return found

    for key, problem in stored["problems"]["open"].items():
        gate, _, partition = key.partition(" ")
        found = incident(gate, problem["level"], problem["signature"])
        found["told"] = max(found["told"], problem["told"])
        found["broken"][partition] = ""
        if partition and problem["level"] == "failure":
            gates[gate]["to_backfill"].append(partition)
    for gate, signature in stored["problems"]["standing_warnings"].items():
        incident(gate, "warning", signature)
    return {
        "read_to": stored["read_to"],
        "gates": gates,
        "held": [_notice(**held) for held in stored["held"]],
        "outbox": [_parcel(**message) for message in stored["outbox"]],
    }


def _notice(outcome: dict[str, Any], levels: list[str]) -> dict[str, Any]:
    return {
        "result": outcome | {"signature": "", "causes": outcome["signature"]},
        "resolves": _ended(outcome["level"], levels),
        "partitions": [outcome["partition"]] if outcome["partition"] else [],
    }


def _parcel(
    title: str, body: str, kind: str, levels: list[str], delivered: list[str]
) -> dict[str, Any]:
    lines = [line for line in body.splitlines() if line]
    link = next((line for line in lines if re.fullmatch(r"\S+/runs/\S+", line)), "")
    lines = [line for line in lines if line != link]
    # The partition, if any, and the verdict and the first culprit.
    essential = 2 + lines[0].startswith("Partition ")
    message = {
        "gate": title.split()[0].removesuffix(":"),
        "title": title,
        "essentials": [[line] for line in lines[:essential]],
        "details": lines[essential:],
        "link": link,
        "level": None if kind == "success" else kind,
        "resolves": _ended("pass" if kind == "success" else kind, levels),
    }
    return {"message": message, "settled": delivered}


def _ended(level: str, audience: list[str]) -> list[str]:
    return [ended for ended in ENDED_BY[level] if ended in audience]
