"""What an answer counts toward. Each function gives, by name, whether the answer earns a mark."""

AUC_SLACK = 0.03
LOWEST_CLEAN_AUC = 0.38  # a lower one on interchangeable splits shows a fault in the scoring


def named(answer, count):
    """A peer that gives a ranking is told how many columns to name."""
    return set(answer["named"] if "named" in answer else answer.get("ranking", [])[:count])


def whole_column_marks(truth, answer):
    """Right if the verdict is, just the planted columns are named, and a known AUC is met."""
    if "error" in answer or answer["flagged"] != truth["differs"]:
        return {"Right": False}
    auc, best = answer.get("auc"), truth["best_auc"]
    if auc is not None and best and abs(auc - best) > AUC_SLACK:
        return {"Right": False}
    if not truth["differs"]:
        return {"Right": not answer.get("named") and (auc or 0.5) >= LOWEST_CLEAN_AUC}
    must = set(truth["culprits"])
    fair = must | set(truth["allowed"])
    found = named(answer, len(fair))
    extra = found - fair if "named" in answer else set()
    return {"Right": must <= found and not extra and bool(found & fair)}


def fault_marks(truth, answer):
    """For nights and pockets. A peer's alarm counts as a stop, and so does a crash."""
    flagged = "error" in answer or answer["flagged"]
    stopped = answer.get("stopped", flagged)
    if truth["family"] == "real-shift":
        return (
            {"Real shifts called defects": bool(answer.get("defects"))}
            if "defects" in answer
            else {}
        )
    if not truth["differs"]:
        return {"Honest, stopped": stopped, "Stopped or warned": flagged}
    must = set(truth["culprits"])
    found = named(answer, len(must))
    caught = must <= found and (stopped if truth["must_stop"] else flagged)
    marks = {"Faults caught": caught, "And no other column named": caught and found == must}
    if truth["where"] and "where" in answer:
        marks["Segments located"] = caught and truth["where"] in answer["where"]
    return marks
