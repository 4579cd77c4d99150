"""Write a notice as a message, and fit it to a service's limit."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

import yaml
from pydantic import BaseModel

from advval_dagster.pipeline.alerts.incidents import GateState
from advval_dagster.pipeline.alerts.notices import Notice
from advval_dagster.pipeline.alerts.runs import GateResult, Level
from advval_dagster.pipeline.texts import paragraphs
from advval_dagster.report.words import LOAD_FINDINGS

MAX_LENGTH = 1000  # with the title. Teams takes no more, and PagerDuty 1,024
LONG_SENTENCE = 400  # the verdict and the first culprit must both fit
LISTED = (40, 20, 10, 3)  # partitions by name, as the room shrinks
VERBS = {"failure": "failed", "warning": "warns", "pass": "recovered"}

# Chat services offer no common escape, so their control characters become look-alikes.
_LOOK_ALIKES = str.maketrans("<>@*`~|&#\\", "‹›＠∗ˋ∼¦＆＃＼")  # noqa: RUF001
_ZERO_WIDTH = "\u200b"


class Message(BaseModel):
    """An alert, before it is fitted to a service.

    Attributes:
        essentials: The lines that are never left out, each in its wordings from long to short.
        details: The lines that follow as far as there is room.
        level: That of the incident that it opens or continues.
        resolves: Those of the incidents that it ends.
    """

    gate: str
    title: str
    essentials: list[list[str]]
    details: list[str]
    link: str
    level: Level | None
    resolves: list[Level]

    @property
    def levels(self) -> set[Level]:
        """Whose addresses it is for."""
        return {*self.resolves, *([self.level] if self.level else [])}

    def fitted(self, limit: int, length: Callable[[str], int] = len) -> tuple[str, str]:
        """The title and the body, together at most `limit` long, as `length` measures them."""
        head, lines = self.title, [wordings[-1] for wordings in self.essentials]

        def excess(*more: str) -> int:
            return length("\r\n".join([head, *lines, *more, self.link])) - min(limit, MAX_LENGTH)

        # Only a very long name makes even the shortest wordings too long.
        while excess() > 0 and len(longest := max([*lines, head], key=len)) > len("a…z"):
            shorter = _elided(longest, max(len(longest) - excess(), len(longest) // 2))
            head = shorter if head == longest else head
            lines = [shorter if line == longest else line for line in lines]
        for step in range(2, max(map(len, self.essentials), default=0) + 1):
            for place, wordings in enumerate(self.essentials):
                before, lines[place] = lines[place], wordings[-min(step, len(wordings))]
                if excess() > 0:
                    lines[place] = before
        for shown, detail in enumerate(self.details, 1):
            rest = [_more(len(self.details) - shown)] if shown < len(self.details) else []
            if excess(detail, *rest) > 0:
                note = _more(len(self.details) - shown + 1)
                lines += [note] if excess(note) <= 0 else []
                break
            lines.append(detail)
        return head, "\n".join(filter(None, [*lines, self.link]))


def message(notice: Notice, state: GateState, webserver_url: str) -> Message:
    result = notice.result
    verdict, *rest = _lines(result.text)
    blame = _blame([verdict, *rest], result.culprit)
    essentials = [_wordings(notice.ending, None)] if notice.ending and notice.resolves else []
    essentials.append(_wordings(verdict, result.culprit if blame == verdict else None))
    if rest and rest[0] != blame and any(one in verdict for one in LOAD_FINDINGS.values()):
        essentials.append(_wordings(rest.pop(0), None))
    if blame is not None and blame != verdict:
        essentials.append(_wordings(blame, result.culprit))
    elif result.culprit and result.culprit not in result.text:  # the stored text was shortened
        essentials.append([_elided(repr(result.culprit), MAX_LENGTH)])
    if "failure" in notice.resolves and state.to_backfill:
        left = sorted(state.to_backfill)
        essentials.append(_listed("Still to backfill", left, len(left), state.more_to_backfill))
    if notice.partitions and result.level != "pass":
        heading = "Partitions" if notice.count > 1 else "Partition"
        essentials.append([*_listed(heading, sorted(notice.partitions), notice.count), ""])
    others = [_other(one) for one in notice.others]
    details = [] if result.level == "pass" else [*others, *(one for one in rest if one != blame)]
    return Message(
        gate=result.gate,
        title=inert(_title(notice)),
        essentials=[[inert(wording) for wording in line] for line in essentials],
        # Run config that had to be made inert would no longer paste.
        details=[inert(one) for one in details if not one.startswith("{") or inert(one) == one],
        link=f"{webserver_url}/runs/{result.run_id}",
        level=None if result.level == "pass" else result.level,
        resolves=notice.resolves,
    )


def inert(text: str) -> str:
    """Text that can mention nobody, format nothing and link nowhere in chat."""
    text = re.sub(
        r"(?<!\w)_+|_+(?!\w)",
        lambda run: "＿" * len(run[0]),  # noqa: RUF001
        text.translate(_LOOK_ALIKES),
    )
    return re.sub(
        r"(?<=\])(?=\()|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\w\.)(?=[A-Za-z]{2})", _ZERO_WIDTH, text
    )


def _title(notice: Notice) -> str:
    result = notice.result
    subject, verb = _subject(notice), VERBS[result.level]
    if result.level == "warning" and notice.resolves:
        verb = "recovered, but warns"
    elif result.level != "pass" and notice.count > 1:
        return f"{subject}: {notice.count:,} {verb.replace('warns', 'warned')}"
    where = "" if result.partition is None else f" for partition {result.partition}"
    return f"{subject} {verb}{where}"


def _subject(notice: Notice) -> str:
    """A gate with no asset of its own is named by the check that did not pass, if that is one."""
    asset, is_check, main_check = notice.result.gate.rpartition(":")
    if not is_check:
        return notice.result.gate
    return asset if len(notice.checks) > 1 else f"{asset}:{notice.checks[0] or main_check}"


def _lines(text: str) -> Iterator[str]:
    """Chat loses indentation, so run config goes on one line: JSON is YAML too."""
    for paragraph in paragraphs(text):
        is_config = paragraph.startswith("ops:\n")
        yield json.dumps(yaml.safe_load(paragraph), ensure_ascii=False) if is_config else paragraph


def _blame(lines: Sequence[str], culprit: str | None) -> str | None:
    return next((line for line in lines if culprit and repr(culprit) in line), None)


def _wordings(line: str, culprit: str | None) -> list[str]:
    """The line, its first sentences, and at the least its culprit or its first word."""
    name = "" if culprit is None else repr(culprit)
    start = line.find(name) + len(name)
    ends = [start + end.start() + 1 for end in re.finditer(r"\. ", line[start:])]
    wordings = [line, *(line[:end] for end in reversed(ends[:2]))]
    if len(wordings[-1]) > LONG_SENTENCE > start:
        wordings.append(f"{line[:LONG_SENTENCE]}…")
    least = name or line.partition(":")[0]
    return [*(one for one in wordings if len(one) < MAX_LENGTH), _elided(least, MAX_LENGTH)]


def _listed(heading: str, keys: Sequence[str], count: int, at_least: bool = False) -> list[str]:
    def wording(most: int) -> str:
        rest = f" and {count - most:,} more" if count > most else ""
        return f"{heading}: {', '.join(keys[:most])}{rest}{', and others' * at_least}."

    wordings = dict.fromkeys(wording(min(most, len(keys))) for most in LISTED)
    return [*wordings, f"{heading}: {'over ' * at_least}{count:,} in all."]


def _other(result: GateResult) -> str:
    lines = list(_lines(result.text))
    blame = _blame(lines, result.culprit)
    *longer, least = _wordings(blame or lines[0], result.culprit if blame else None)
    return f"In {result.partition or 'another run'}: {longer[-1] if longer else least}"


def _more(lines: int) -> str:
    return f"{lines} more line{'s' * (lines > 1)} in the run."


def _elided(text: str, length: int) -> str:
    """Both ends stay: a title ends in its verdict."""
    if len(text) <= length:
        return text
    head = length // 2
    return f"{text[:head]}…{text[len(text) - (length - head - 1) :]}"
